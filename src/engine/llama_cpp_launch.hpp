#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

// llama-bench with the config's settings in its own spelling, and no tests named yet.
LaunchPlan plan_llama_bench(const Config& config);

}  // namespace tokdyno
