#pragma once

// Makes a new config for llama.cpp. The two functions are members of its Launcher.

#include "record/config.hpp"

namespace tokdyno {

bool adopt_llama_command(const Strings& words, Config& config);
void suggest_llama_settings(Config& config, bool is_a_command);

}  // namespace tokdyno
