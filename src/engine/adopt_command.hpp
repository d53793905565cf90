#pragma once

#include "record/config.hpp"

namespace tokdyno {

// The config for a launch command that a person already uses. The flags of llama-server and `vllm serve` become
// settings; any other command is kept whole.
Config config_from_command(Strings words);

}  // namespace tokdyno
