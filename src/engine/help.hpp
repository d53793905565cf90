#pragma once

#include "os/command.hpp"

namespace tokdyno {

// What a program's --help says that it takes.
class Help {
 public:
  Help(Command program, const Strings& arguments);

  // Returns the first of `flags` that the program takes, or an empty text if it takes none.
  [[nodiscard]] std::string spelling(const Strings& flags) const;
  // The line that introduces the flag.
  [[nodiscard]] std::string_view line_of(const std::string& flag) const;

 private:
  std::string text_;
};

}  // namespace tokdyno
