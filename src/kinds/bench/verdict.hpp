#pragma once

#include "lab/lab.hpp"

namespace tokdyno {

// Says in words what a set of bench runs shows, and what to do next.
std::string bench_verdict(const std::vector<Run>& runs, const Lab& lab);

}  // namespace tokdyno
