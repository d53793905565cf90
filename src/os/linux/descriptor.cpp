#include "os/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "base/error.hpp"

namespace tokdyno {
namespace {

Descriptor open_file(const Path& file, int flags, int mode = 0) {
  return Descriptor(open(file.c_str(), flags | O_CLOEXEC, mode));
}

int as_poll_timeout(Nanos time) { return static_cast<int>(time / kMillisecond); }

Nanos to_nanos(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<std::string_view> Descriptor::read(std::span<char> buffer) const {
  const auto size = ::read(number_, buffer.data(), buffer.size());
  if (size < 0) return std::nullopt;
  return std::string_view(buffer.data(), static_cast<std::size_t>(size));
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto written = write(number_, bytes.data(), bytes.size());
    if (written < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool Descriptor::await_readable(Nanos patience) const {
  pollfd watched{.fd = number_, .events = POLLIN};
  return poll(&watched, 1, as_poll_timeout(patience)) > 0;
}

// A pipe or a device answers EINVAL, since it has no disk to wait for.
bool Descriptor::sync() const { return fsync(number_) == 0 || errno == EINVAL; }

bool Descriptor::truncate_to_whole_lines() const {
  off_t end = lseek(number_, 0, SEEK_END);
  char last = 0;
  while (end > 0 && pread(number_, &last, 1, end - 1) == 1 && last != '\n') --end;
  return ftruncate(number_, end) == 0;
}

// A file system that has no locks must not bar all work, so any other error counts as a success.
bool Descriptor::try_lock() const { return flock(number_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

bool Descriptor::try_lock_bytes(std::int64_t start, std::int64_t length) const {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  if (fcntl(number_, F_OFD_SETLK, &range) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) refuse("cannot take the lock: {}", last_error());
  return false;
}

Descriptor open_to_read(const Path& file_or_folder) { return open_file(file_or_folder, O_RDONLY); }
Descriptor open_to_replace(const Path& file, int mode) { return open_file(file, O_WRONLY | O_CREAT | O_TRUNC, mode); }
Descriptor open_to_append(const Path& file, int mode) { return open_file(file, O_RDWR | O_CREAT | O_APPEND, mode); }

Descriptor open_for_every_user(const Path& file) {
  // In a shared folder, O_CREAT is refused for a file that another user owns.
  Descriptor created = open_file(file, O_RDWR | O_CREAT | O_EXCL, 0666);
  if (!created) return open_file(file, O_RDWR | O_NOFOLLOW);
  fchmod(created.get(), 0666);
  return created;
}

Descriptor standard_input() { return Descriptor(dup(STDIN_FILENO)); }

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) refuse("cannot make a pipe: {}", last_error());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    refuse("cannot make a pipe: {}", last_error());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::size_t send_without_waiting(const Descriptor& socket, std::string_view bytes) {
  const auto sent = send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent > 0 ? static_cast<std::size_t>(sent) : 0;
}

void await_any(std::initializer_list<const Descriptor*> to_read, const Descriptor* to_write, Nanos patience) {
  std::vector<pollfd> watched;
  for (const Descriptor* descriptor : to_read) watched.push_back({.fd = descriptor->get(), .events = POLLIN});
  if (to_write != nullptr) watched.push_back({.fd = to_write->get(), .events = POLLOUT});
  poll(watched.data(), watched.size(), as_poll_timeout(patience));
}

std::optional<FileState> state_of_file(const Path& file) {
  struct stat info{};
  if (stat(file.c_str(), &info) != 0) return std::nullopt;
  const Nanos changed_at = to_nanos(info.st_ctim);
  return FileState{.stamp = fmt::format("{} {} {} {} {}", info.st_dev, info.st_ino, info.st_size,
                                        to_nanos(info.st_mtim), changed_at),
                   .bytes = info.st_size,
                   .changed_at = changed_at};
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace tokdyno
