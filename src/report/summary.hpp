#pragma once

#include "record/run.hpp"

namespace tokdyno {

// One run, for the terminal.

// The verdict, the figures, and whatever needs attention.
std::string render_summary(const Run& run);
// The verdict and the figures, then every check and condition.
std::string render_details(const Run& run);

}  // namespace tokdyno
