#pragma once

#include "analysis/compare.hpp"

namespace tokdyno {

// On the figures that the views show, and that have a better and a worse.
Comparison compare_sides(const std::vector<Side>& sides);
std::string render_comparison(const Comparison& comparison);

// Several models' first-response runs in one table.
std::string render_latency_models(const std::vector<Run>& runs);

}  // namespace tokdyno
