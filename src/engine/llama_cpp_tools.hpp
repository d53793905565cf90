#pragma once

// Plans llama.cpp's programs other than its server.

#include "engine/llama_cpp_launch.hpp"

namespace tokdyno {

// llama-bench with the config's settings in its own spelling, and no tests named yet.
LaunchPlan plan_llama_bench(const Config& config);
// llama-perplexity with those of the config's settings that bear on the model's output or on whether it fits.
LaunchPlan plan_llama_perplexity(const Config& config);
// `program` with these arguments and its own defaults. Of the config it takes only the model and the load mode.
LaunchPlan plan_plain_llama_bench(const Config& config, const std::string& program, const Strings& arguments);

// What a build of llama-bench can do. That of ik_llama.cpp differs in all of these.
struct BenchAbilities {
  bool has_depths = false;                // -d
  bool generates_after_a_prompt = false;  // -gp, which is a generation test at a depth
  bool has_pauses = false;                // --delay
  bool shows_progress = false;            // --progress
  bool writes_json_lines = false;
};
BenchAbilities abilities_of_llama_bench(const Command& command);
// Returns the flags that make llama-bench say on standard error how far it has come.
Strings progress_flags(const BenchAbilities& abilities);

}  // namespace tokdyno
