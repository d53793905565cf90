#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

extern const EngineKind kLlamaCpp;
extern const Launcher kLlamaCppLauncher;
// What a run calls the engine if it turns out to be this fork of llama.cpp.
inline constexpr std::string_view kIkLlamaCpp = "ik_llama.cpp";

// Whether llama-bench and llama-perplexity can run this config: it is of llama.cpp, and not a whole command.
bool runs_llama_cpp_tools(const Config& config);

// llama-bench with the config's settings in its own spelling, and no tests named yet.
LaunchPlan plan_llama_bench(const Config& config);
// llama-perplexity with those of the config's settings that bear on the model's output or on whether it fits.
LaunchPlan plan_llama_perplexity(const Config& config);
// `program` with these arguments and its own defaults. Of the config it takes only the model and the load mode.
LaunchPlan plan_plain_llama_bench(const Config& config, const std::string& program, const Strings& arguments);

}  // namespace tokdyno
