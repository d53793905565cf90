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
  // Returns null while the child runs, and then its exit status, or 128 plus the signal that ended it.
  std::optional<int> status() { return process_->status(); }

 private:
  Watchdog watchdog_;
  std::optional<Process> process_;
};

// The job of a Child's watchdog: it runs the command's remove and stop commands, and then ends the process group.
extern const CleanupJob kEndChild;

using LineHandler = std::function<void(std::string_view line, Nanos arrived)>;
// Runs a program to its end, and returns its status. It fails if the program prints nothing for `silence`.
int run_lines(const Command& command, Nanos silence, const LineHandler& on_line);

struct Output {
  int status = 0;
  std::string text;
};
// Runs a program as run_lines() does, and returns all that it printed.
Output run_captured(const Command& command, Nanos silence = 120 * kSecond);

}  // namespace tokdyno
