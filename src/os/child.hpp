#pragma once

#include "os/watchdog.hpp"

namespace tokdyno {

// A child process. It and its descendants end when this object or this process does.
class Child {
 public:
  // Standard output and standard error both go to `output`, unless the command has an output file.
  Child(const Command& command, int output, int input = -1);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] int pid() const { return process_->pid(); }
  // Null while it runs. Then its exit status, or 128 plus the signal that ended it.
  std::optional<int> status() { return process_->status(); }

 private:
  Watchdog watchdog_;
  std::optional<Process> process_;
};

extern const CleanupJob kEndChild;

using LineHandler = std::function<void(std::string_view line, Nanos arrived)>;
// Runs a program to its end, and returns its status. It fails if the program prints nothing for `silence`.
int run_lines(const Command& command, Nanos silence, const LineHandler& on_line);

struct Output {
  int status = 0;
  std::string text;
};
Output run_captured(const Command& command, Nanos silence = 120 * kSecond);

}  // namespace tokdyno
