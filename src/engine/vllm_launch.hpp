#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

extern const Launcher kVllmLauncher;

// vLLM does not report how it samples. This is the model's generation config, with the launch's overrides on top.
json::object vllm_sampling(const Config& config, const Strings& command);

}  // namespace tokdyno
