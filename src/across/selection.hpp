#pragma once

#include "across/compare.hpp"
#include "lab/lab.hpp"

namespace tokdyno {

// Each name is a run, or a config: its file, name or hash. A config stands for its latest valid run of each protocol,
// with all that pool with those.
std::vector<Side> select_sides(const Lab& lab, const Strings& names);

}  // namespace tokdyno
