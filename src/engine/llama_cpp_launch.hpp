#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

// llama-bench with the config's settings in its own spelling, and no tests named yet.
LaunchPlan plan_llama_bench(const Config& config);
// `program` with these arguments and its own defaults. Of the config it takes only the model and the load mode.
LaunchPlan plan_plain_llama_bench(const Config& config, const std::string& program, const Strings& arguments);

}  // namespace tokdyno
