#pragma once

#include "record/run.hpp"

namespace tokdyno {

// What a run was made on and with, in words.

std::string describe_gpu(const Gpu& gpu);
// Describes the GPUs that `used` names, or all of them if it is empty. Without any GPU, it describes the CPU.
std::string describe_hardware(const Hardware& hardware, Strings used = {});
std::string machine_of(const Run& run);

// All that was recorded, by title: "Run", "Server" and so on.
std::vector<std::pair<std::string, json::object>> conditions_of(const Run& run);
// Each field that has a value, as a name and a text.
std::vector<std::pair<std::string, std::string>> described_fields(const json::object& fields);
// Writes a launch as a line for a shell, with its environment variables in front.
std::string launch_line(const Launch& launch);

}  // namespace tokdyno
