#include "os/worker.hpp"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <future>
#include <mutex>

#include "base/text.hpp"
#include "os/interrupt.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kMostOutput = 64 * kMiB;
constexpr std::size_t kOutputKept = 4096;

void sleep_until_stopped(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, stop, [] { return false; });
}

}  // namespace

Worker::Worker(const Command& command) {
  auto [own_socket, child_socket] = make_socket_pair();
  Pipe printed = make_pipe();
  std::packaged_task start([&] { child_.emplace(command, printed.write_end.get(), child_socket.get()); });
  auto started = start.get_future();
  parent_thread_ = std::jthread([task = std::move(start)](const std::stop_token& stop) mutable {
    task();
    sleep_until_stopped(stop);
  });
  started.get();
  channel_ = std::move(own_socket);
  printed_ = std::move(printed.read_end);
}

void Worker::send(std::string line) {
  outgoing_ = std::move(line);
  outgoing_ += '\n';
  sent_ = 0;
  output_bytes_ = 0;
}

void Worker::move_bytes(Nanos patience) {
  const bool is_sending = sent_ < outgoing_.size();
  await_any({&printed_, &channel_}, is_sending ? &channel_ : nullptr, patience);

  std::array<char, 65536> buffer;  // NOLINT(*-member-init): read() fills it
  if (printed_.await_readable(0)) {
    const std::string_view bytes = printed_.read(buffer).value_or("");
    if (bytes.empty()) printed_ = Descriptor();
    output_ += bytes;
    output_ = std::string(tail_of(output_, kOutputKept));
    output_bytes_ += std::ssize(bytes);
  }
  if (is_sending) sent_ += send_without_waiting(channel_, std::string_view(outgoing_).substr(sent_));
  if (channel_.await_readable(0)) {
    const std::string_view bytes = channel_.read(buffer).value_or("");
    closed_ = bytes.empty();
    incoming_ += bytes;
  }
}

std::optional<std::string> Worker::receive(Nanos patience) {
  const Nanos deadline = now() + patience;
  while (true) {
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
      move_bytes(0);  // Collects the last that the worker printed.
      throw WorkerLost("ended");
    }
    if (patience < 0) return std::nullopt;
    move_bytes(std::min(patience, 100 * kMillisecond));
    patience = deadline - now();
  }
}

}  // namespace tokdyno
