#pragma once

#include <memory>

#include "os/command.hpp"

namespace tokdyno {

// The descriptors that a new process gets. Where one is -1, it gets the null device.
struct Streams {
  int input = -1;
  int output = -1;
  int error = -1;
  int extra = -1;  // it only stays open, and no program that the process starts inherits it
};
inline constexpr int kOwnStandardError = 2;

// A running program, in a process group of its own. It goes on when this object ends; a Child does not.
class Process {
 public:
  // Before the program starts, the new process writes its id and a NUL to `report_to`, if that is a descriptor. So
  // there is no moment at which the program runs and the reader of that descriptor does not know it.
  Process(const Command& command, const Streams& streams, int report_to = -1);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] int pid() const;
  // Returns null while the process runs, and then its exit status, or 128 plus the signal that ended it.
  std::optional<int> status();
  int wait();

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

// The words that give a user's command line to the system's shell.
Strings shell_words(const std::string& command_line);
// A path that starts tokdyno again, even if its file has been replaced since this process began.
Path own_program();
// Sets the name that lists of processes show for this process.
void set_own_process_name(const char* name);

// Asks the processes of a group to end, and after ten seconds ends them by force. It returns when they are gone.
void end_process_group(int leader);

// Puts a status into words: "exited with status 1", "was killed by signal 9 (Killed)".
std::string describe_status(int status);
// Whether the process was ended as the system ends one when memory runs out.
bool was_killed_by_force(int status);

}  // namespace tokdyno
