#pragma once

#include <functional>

#include "base/values.hpp"
#include "os/user.hpp"

namespace tokdyno {

// A command that takes, as its last argument, the text of a file: `docker rm -f` and a container's id.
struct CommandWithFileArgument {
  Strings words;
  Path argument_file;
};

// A program to run.
struct Command {
  Strings words;                         // the program, then its arguments
  std::optional<Environment> variables;  // ours by default
  Path folder;                           // ours by default
  std::string title;                     // what an error calls it; by default, its first word

  // The remove command and the stop script end what a signal cannot reach, such as a container. They run when the child
  // is to end.
  std::optional<CommandWithFileArgument> remove_command;
  std::string stop_script;  // the user's, for the system's shell
  // A descriptor that stays open until the child has been ended, as for Watchdog.
  int holds = -1;

  std::string input;  // a short text for its standard input
  Path output_file;   // takes its standard output, so that only standard error is read
  std::function<void(int pid)> on_start;
  std::optional<Nanos> time_limit;  // for run_lines(), however much the program prints

  [[nodiscard]] bool has_a_stop_command() const { return remove_command || !stop_script.empty(); }
};

}  // namespace tokdyno
