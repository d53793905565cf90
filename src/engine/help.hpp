#pragma once

#include "os/child.hpp"

namespace tokdyno {

// Runs a program that only reports, or returns what it printed earlier. A build for a GPU takes a second to start.
Output run_remembered(const Command& command);

// What a program's --help says that it takes.
class Help {
 public:
  Help(Command program, const Strings& arguments);

  // Returns the first of `flags` that the program takes, or an empty text if it takes none.
  [[nodiscard]] std::string spelling(const Strings& flags) const;
  [[nodiscard]] bool has(const std::string& flag) const { return !spelling({flag}).empty(); }
  // The flag's line, with those that continue its description.
  [[nodiscard]] std::string_view entry_of(const std::string& flag) const;
  // The number that the description gives as the flag's default.
  [[nodiscard]] Figure default_of(const std::string& flag) const;
  // The line that introduces the flag.
  [[nodiscard]] std::string_view line_of(const std::string& flag) const;

 private:
  std::string text_;
};

}  // namespace tokdyno
