#pragma once

#include <vector>

#include "base/values.hpp"

namespace tokdyno {

// "1,234" and "1.234" can be read in two ways, and are read as `decimal_mark` says. No other number needs it.

// Reads a text that is one number, as a spreadsheet writes it: "−1.234,5", "$1,200", "12%", "1,5E-05", "(300)".
Figure cell_number(std::string_view cell, char decimal_mark);
// The decimal mark that such a text proves, or 0.
char proven_decimal_mark(std::string_view cell);

// The last number of a text, as a model writes it. That may also be a fraction, or have a power of ten, in LaTeX too.
// Null where the last digits are a part of something else, such as a root.
Figure last_number(std::string_view text, char decimal_mark);

// The values that a stated answer may stand for. It is mostly its last number. But "42 (6 x 7)" gives 42, and
// "1.5 million" gives both 1.5 and 1500000. "4 or 5" and "2-3" give none.
std::vector<double> stated_numbers(std::string_view answer, char decimal_mark);

// Whether two numbers are equal but for the rounding of their arithmetic.
bool same_number(const Figure& a, const Figure& b);

}  // namespace tokdyno
