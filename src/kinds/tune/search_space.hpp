#pragma once

#include "record/config.hpp"

namespace tokdyno {

// The choices for one setting. A choice may set several keys that go together.
using Dimension = std::vector<json::object>;

// From lists such as "threads=4,8", else the settings that matter for this config and goal. Refuses an empty space.
std::vector<Dimension> search_space(const Config& config, const Strings& lists, std::string_view goal);

// The config, not yet pinned, with these settings.
Config with_settings(Config config, const json::object& settings);

}  // namespace tokdyno
