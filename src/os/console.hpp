#pragma once

#include <string>
#include <string_view>

namespace tokdyno {

// Writes results to standard output.
void print(std::string_view text);
// Writes a line for the user to standard error, with keys hidden.
void say(std::string_view message);
// Sets the line of progress, which is overwritten in place; an empty text clears it. Only a terminal shows it. Another
// thread draws it, so a slow terminal never holds up the caller.
void show_progress(std::string line);

// Asks, and reads a line of standard input. Only "y" or "yes" agrees.
bool confirm(std::string_view question);
bool input_is_terminal();
bool progress_is_live();
bool output_has_colour();
// Returns the column at which prose wraps, or 0 when the output is not a terminal.
std::size_t output_width();

}  // namespace tokdyno
