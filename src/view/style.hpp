#pragma once

#include <string>
#include <string_view>

namespace tokdyno {

enum class Style { bold, faint, good, warning, bad };

// Plain unless standard output is a terminal that wants colour.
std::string styled(std::string_view text, Style style);
// `lead`, then the text wrapped to the terminal under itself. Ends with a line end.
std::string paragraph(std::string_view lead, std::size_t lead_width, std::string_view text);

}  // namespace tokdyno
