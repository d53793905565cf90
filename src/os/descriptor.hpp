#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/time.hpp"

namespace tokdyno {

namespace fs = std::filesystem;
using Path = fs::path;

// Owns an open file, pipe or socket. Where a call fails, last_error() says why.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // Returns the part of `buffer` that it filled, which is empty at the end of the file. Returns null on an error.
  [[nodiscard]] std::optional<std::string_view> read(std::span<char> buffer) const;
  [[nodiscard]] bool write_all(std::string_view bytes) const;
  // Whether read() would return at once. It waits up to `patience` for that.
  [[nodiscard]] bool await_readable(Nanos patience) const;
  // Waits until what was written is on the disk.
  [[nodiscard]] bool sync() const;
  // Cuts off whatever follows the last line end.
  [[nodiscard]] bool truncate_to_whole_lines() const;

  // A lock belongs to the open file, and so lasts until every process that has this descriptor has closed it or died.
  // Both return false only where someone else holds the lock.
  [[nodiscard]] bool try_lock() const;
  // A length of 0 reaches past the end of the file.
  [[nodiscard]] bool try_lock_bytes(std::int64_t start, std::int64_t length) const;

 private:
  int number_;
};

// Each of these gives an invalid descriptor where it fails. `mode` has the permissions of a file that is new.
Descriptor open_to_read(const Path& file_or_folder);
Descriptor open_to_replace(const Path& file, int mode);
Descriptor open_to_append(const Path& file, int mode);
// Opens or makes a file that any user may write, for a lock that all the users of a machine share.
Descriptor open_for_every_user(const Path& file);
Descriptor standard_input();

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};
Pipe make_pipe();

// Two connected sockets, each of which reads what the other writes.
std::pair<Descriptor, Descriptor> make_socket_pair();
// Returns how many of the bytes the socket took without waiting.
std::size_t send_without_waiting(const Descriptor& socket, std::string_view bytes);
// Waits until one of `to_read` can be read, or `to_write`, if there is one, can be written.
void await_any(std::initializer_list<const Descriptor*> to_read, const Descriptor* to_write, Nanos patience);

// The facts about a file that any write to it changes.
struct FileState {
  std::string stamp;  // its device, inode, size and times
  std::int64_t bytes = 0;
  Nanos changed_at = 0;  // a wall time which, unlike the modification time, cannot be set back
};
std::optional<FileState> state_of_file(const Path& file);

// Says in words why the last system call failed.
std::string last_error();

}  // namespace tokdyno
