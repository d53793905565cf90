#include "base/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kMostOutput = 64 * kMiB;
constexpr std::size_t kOutputKept = 4096;

}  // namespace

Worker::Worker(Command command) {
  std::array<int, 2> sockets{};
  std::array<int, 2> pipe{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0 || pipe2(pipe.data(), O_CLOEXEC) != 0)
    refuse("cannot make a pipe: {}", last_error());
  channel_ = Descriptor(sockets[0]);
  printed_ = Descriptor(pipe[0]);
  const Descriptor input(sockets[1]);
  const Descriptor output(pipe[1]);
  // A program that asks to die with its parent would otherwise die with this thread.
  command.words.insert(command.words.begin(), {"/bin/sh", "-c", R"("$@"; exit)", "worker"});
  child_.emplace(command, output.get(), input.get());
}

void Worker::send(std::string line) {
  outgoing_ = std::move(line += '\n');
  sent_ = 0;
  output_bytes_ = 0;
}

void Worker::pump(Nanos patience) {
  const bool sending = sent_ < outgoing_.size();
  std::array watched{pollfd{.fd = printed_.get(), .events = POLLIN},
                     pollfd{.fd = channel_.get(), .events = static_cast<short>(POLLIN | (sending ? POLLOUT : 0))}};
  if (poll(watched.data(), watched.size(), static_cast<int>(patience / kMillisecond)) <= 0) return;
  std::array<char, 65536> block;  // NOLINT(*-member-init): read() fills it
  if (watched[0].revents != 0) {
    const auto size = read(printed_.get(), block.data(), block.size());
    if (size <= 0) printed_ = Descriptor();
    output_.append(block.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    output_.erase(0, output_.size() - std::min(output_.size(), kOutputKept));
    output_bytes_ += size;
  }
  if ((watched[1].revents & POLLOUT) != 0) {
    const auto size = ::send(channel_.get(), &outgoing_[sent_], outgoing_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    sent_ += static_cast<std::size_t>(std::max<ssize_t>(size, 0));
  }
  if ((watched[1].revents & ~POLLOUT) != 0) {
    const auto size = read(channel_.get(), block.data(), block.size());
    closed_ = size <= 0;
    if (!closed_) incoming_.append(block.data(), static_cast<std::size_t>(size));
  }
}

std::optional<std::string> Worker::receive(Nanos patience) {
  for (const Nanos deadline = now() + patience; true;) {
    if (const auto end = incoming_.find('\n', searched_); end != std::string::npos) {
      std::string line = incoming_.substr(0, end);
      incoming_.erase(0, end + 1);
      searched_ = 0;
      return line;
    }
    searched_ = incoming_.size();
    throw_if_interrupted();
    if (std::max(output_bytes_, std::ssize(incoming_)) > kMostOutput)
      throw WorkerLost("printed more than " + format_bytes(kMostOutput));
    if (closed_) {
      pump(0);  // its last words
      throw WorkerLost("ended");
    }
    if (patience < 0) return std::nullopt;
    pump(std::min(patience, 100 * kMillisecond));
    patience = deadline - now();
  }
}

}  // namespace tokdyno
