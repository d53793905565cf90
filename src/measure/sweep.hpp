#pragma once

// Reads --set, which overrides a config's settings. Several values make a sweep over every combination.

#include "record/config.hpp"

namespace tokdyno {

// The choices for one setting. A choice may set several keys that go together.
using Dimension = std::vector<json::object>;

// Reads a list such as "threads=4,8" or "fa=0,1". The keys are the settings' own names, and `kv_type` stands for both
// halves of the cache.
Dimension read_dimension(const std::string& list);
// Returns every combination of the dimensions' choices. Without any dimension, that is one empty combination.
std::vector<json::object> combinations_of(const std::vector<Dimension>& space);
std::vector<json::object> combinations_of(const Strings& lists);

// Spells the settings as the config's engine has them.
json::object for_engine_of(const Config& config, json::object settings);
// The config, not yet pinned, with these settings.
Config with_settings(Config config, const json::object& settings);
// Says why pinned settings cannot work, or returns null if they may.
MaybeText why_settings_cannot_work(const json::object& pinned);

}  // namespace tokdyno
