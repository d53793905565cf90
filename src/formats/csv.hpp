#pragma once

#include "base/values.hpp"

namespace tokdyno {

// Returns whichever of comma, semicolon and tab the line has most of, outside quotes. A tie goes to the one that is
// rarer in numbers.
char delimiter_of(std::string_view line);
// Returns the trimmed, unquoted cells of one line, or null where a quote is left open, as at the end of a cut file.
std::optional<Strings> csv_cells(std::string_view line, char delimiter);

// Reads a number as a spreadsheet of any country writes it: 1234.5, 1234,5, 1,234.5 or 1.234,5. One comma or dot before
// three digits can be read both ways, and is taken as `decimal_mark` says.
std::optional<double> to_local_number(std::string_view text, char decimal_mark);
// Returns the decimal mark that a number's text must be using, or 0 where the text does not settle that.
char decimal_mark_of(std::string_view text);

}  // namespace tokdyno
