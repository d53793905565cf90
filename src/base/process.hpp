#pragma once

#include <functional>
#include <optional>

#include "base/clock.hpp"
#include "base/system.hpp"

namespace tokdyno {

// Runs a shell script when it is destroyed or when this process dies, even by SIGKILL: a shell in a session of its
// own waits for the end of a pipe that we hold.
class Janitor {
 public:
  // How long the destructor waits for the script. One that may outlive this process has no standard error.
  enum class Wait { to_the_end, ten_seconds };

  // The descriptor `holds` stays open until the script has ended. Holding a lock keeps it taken, and holding another
  // janitor's pipe makes that one go second. The script finds the first line written to pipe() in $note.
  Janitor(const std::string& script, int holds, const std::optional<Environment>& variables = {},
          Wait wait = Wait::to_the_end);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

  [[nodiscard]] int pipe() const { return pipe_.get(); }
  void start_now() { pipe_ = Descriptor(); }

 private:
  Descriptor pipe_;
  int pid_;
  Wait wait_;
};

struct Command {
  Strings words;
  std::optional<Environment> variables;  // ours by default
  Path folder;                           // ours by default
  std::string stop_script;               // ends what signals cannot reach, such as a container
  int holds = -1;                        // as for Janitor
  std::function<void(int pid)> on_start;
  std::optional<Nanos> time_limit;  // for run_lines(), however much it prints
};

// A child process. It and its descendants end when this object or this process does.
class Child {
 public:
  // Standard output and error both go to `output`.
  Child(const Command& command, int output, int input = -1);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] int pid() const { return pid_; }
  // Once it has ended: its exit status, or 128 plus the signal that ended it.
  std::optional<int> status();

 private:
  Janitor janitor_;
  int pid_;
  std::optional<int> status_;
};

// "exited with status 1", "was killed by signal 9 (Killed)".
std::string describe_status(int status);
// The file that this process runs.
Path own_program();
// For a Child's output.
Descriptor open_log(const Path& file);

using LineHandler = std::function<void(std::string_view line, Nanos arrived)>;
// Runs to the end, and returns the status. Fails after `silence` without output.
int run_lines(const Command& command, Nanos silence, const LineHandler& on_line);

struct Output {
  int status = 0;
  std::string text;
};
Output run_captured(const Command& command, Nanos silence = 120 * kSecond);

}  // namespace tokdyno
