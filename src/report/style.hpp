#pragma once

#include "record/hardware.hpp"

namespace tokdyno {

enum class Style { bold, faint, good, warning, bad };

// Plain unless standard output is a terminal that wants colour.
std::string styled(std::string_view text, Style style);
// `lead`, then the text wrapped to the terminal under itself. Ends with a line end.
std::string paragraph(std::string_view lead, std::size_t lead_width, std::string_view text);

// About three significant digits, and never a rounding to zero.
std::string format_figure(const Figure& value);

}  // namespace tokdyno
