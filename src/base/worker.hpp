#pragma once

#include "base/error.hpp"
#include "base/process.hpp"

namespace tokdyno {

// The worker died, or passed a limit.
struct WorkerLost : Failure {
  using Failure::Failure;
};

// A child that we exchange lines with, over a socket that is its standard input. Of what it prints, only the end is
// kept. The thread that made it may end before it does.
class Worker {
 public:
  explicit Worker(Command command);

  [[nodiscard]] int pid() const { return child_->pid(); }
  void send(std::string line);
  // The next line, or nothing after `patience`.
  std::optional<std::string> receive(Nanos patience);
  [[nodiscard]] const std::string& last_output() const { return output_; }

 private:
  void pump(Nanos patience);

  Descriptor channel_;
  Descriptor printed_;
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
