#pragma once

// Reads what llama.cpp prints: its list of devices, and the log of loading a model. Ollama prints the same log.

#include "engine/launch.hpp"

namespace tokdyno {

// Reads the output of --list-devices.
DeviceList read_device_list(std::string_view output);

// Returns where the main model went, or null if the log does not say.
std::optional<ModelPlacement> read_placement(std::string_view log);

// Returns the values that the engine ran with, under the names of llama.cpp's settings. With a debug log, they include
// how the layers were split between GPUs, and which tensors were put elsewhere than their layer.
json::object read_chosen_settings(std::string_view log);

}  // namespace tokdyno
