#pragma once

#include "base/values.hpp"

namespace tokdyno {

// Does what the words after the program's name ask for. It reports any error, and returns the exit status.
int run_command_line(Strings words);

}  // namespace tokdyno
