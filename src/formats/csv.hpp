#pragma once

#include "base/values.hpp"

namespace tokdyno {

// Whichever of comma, semicolon and tab the line has most of, outside quotes. A tie goes to the rarer in numbers.
char delimiter_of(std::string_view line);
// The trimmed, unquoted cells of one line. Null where a quote is left open, as at the end of a file that was cut.
std::optional<Strings> csv_cells(std::string_view line, char delimiter);

// A number as a spreadsheet of any country writes it: 1234.5, 1234,5, 1,234.5 or 1.234,5. One comma or dot before
// three digits can be read both ways, and is taken as `decimal_mark` says.
std::optional<double> to_local_number(std::string_view text, char decimal_mark);
// The decimal mark that the text proves, or 0.
char decimal_mark_of(std::string_view text);

}  // namespace tokdyno
