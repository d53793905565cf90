#pragma once

#include <thread>

#include "base/error.hpp"
#include "os/child.hpp"

namespace tokdyno {

// The worker died, or passed a limit.
struct WorkerLost : Failure {
  using Failure::Failure;
};

// A child that we exchange lines with, over a socket that is its standard input. Only the end of what it prints is
// kept. The thread that made a worker may end before the worker does.
class Worker {
 public:
  explicit Worker(const Command& command);

  [[nodiscard]] int pid() const { return child_->pid(); }
  void send(std::string line);
  // Returns the worker's next line, or null if none comes within `patience`. Throws WorkerLost.
  std::optional<std::string> receive(Nanos patience);
  [[nodiscard]] const std::string& last_output() const { return output_; }

 private:
  // Waits up to `patience` for the worker, and then sends and receives what it can without waiting.
  void move_bytes(Nanos patience);

  Descriptor channel_;
  Descriptor printed_;
  // A program may ask to die with its parent, which to the system is the thread that started it. So the child is
  // started by a thread that lives as long as it does.
  std::jthread parent_thread_;
  std::optional<Child> child_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  std::string incoming_;
  std::size_t searched_ = 0;
  std::string output_;
  std::int64_t output_bytes_ = 0;  // since the last line that we sent
  bool closed_ = false;
};

}  // namespace tokdyno
