#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

extern const EngineKind kLlamaCpp;
extern const Launcher kLlamaCppLauncher;
// What a run calls the engine if it turns out to be this fork of llama.cpp.
inline constexpr std::string_view kIkLlamaCpp = "ik_llama.cpp";

// Whether llama-bench and llama-perplexity can run this config: it is of llama.cpp, and not a whole command.
bool runs_llama_cpp_tools(const Config& config);

// What follows is shared by the plans of llama.cpp's programs.

std::vector<Setting> llama_settings();
// Whether this is the help of ik_llama.cpp's server, which has flags that llama.cpp lacks.
bool is_ik_server(const Help& help);
// Spells one setting as this build of llama-server takes it.
Strings llama_server_flags(const Setting& setting, const json::value& value, const Config& config, const Help& help);
// Returns the flags that keep a program from changing settings to fit the free memory.
Strings flags_to_stop_fitting(const Help& help);
// Notes in the plan which GPUs its program lists, and what the settings leave to the CPU. `separator` is what that
// program takes between the names of two devices.
void note_llama_devices(const Config& config, const Help& help, const char* separator, LaunchPlan& plan);

}  // namespace tokdyno
