#pragma once

#include "across/compare.hpp"

namespace tokdyno {

std::string render_comparison(const Comparison& comparison);

// One table to paste into a forum. `machine` is its heading.
std::string comparison_as_markdown(const Comparison& comparison, const std::string& machine);

}  // namespace tokdyno
