#pragma once

#include "measure/sweep.hpp"

namespace tokdyno {

// From lists such as "threads=4,8", else the settings that matter for this config and goal. Refuses an empty space.
std::vector<Dimension> search_space(const Config& config, const Strings& lists, std::string_view goal);

}  // namespace tokdyno
