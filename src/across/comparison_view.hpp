#pragma once

#include "across/compare.hpp"

namespace tokdyno {

std::string render_comparison(const Comparison& comparison);

}  // namespace tokdyno
