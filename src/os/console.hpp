#pragma once

#include <string>
#include <string_view>

namespace tokdyno {

// Results, to standard output.
void print(std::string_view text);
// A line for the person, to standard error.
void say(std::string_view message);
// The one line that is overwritten in place; empty clears it. Only a terminal shows it. Another thread draws it, so
// a slow terminal never holds up the caller.
void show_progress(std::string line);

// Asks, and reads a line of standard input. Only "y" or "yes" agrees.
bool confirm(std::string_view question);
bool input_is_terminal();
bool progress_is_live();
bool output_has_colour();
// Where prose wraps; 0 when the output is not a terminal.
std::size_t output_width();

}  // namespace tokdyno
