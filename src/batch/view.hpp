#pragma once

#include "batch/batch.hpp"

namespace tokdyno {

// A line for each config: the leading figures of its runs, and what went wrong.
std::string render_batch(const std::vector<ConfigResult>& configs);

}  // namespace tokdyno
