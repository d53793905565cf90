#pragma once

#include "measure/guard.hpp"

namespace tokdyno {

enum class ConfigOrigin {
  bare_model,  // a model file that is measured as it is, with no config file
  model,       // `tokdyno init MODEL`
  command,     // `tokdyno init -- COMMAND`
};

// Fills in the settings of a new config that depend on the engine's build and on the GPUs: a placement that fits, and
// for a command, all that it leaves to the engine. Where only the engine can tell, it is launched once.
void complete_new_config(Guard& guard, Config& config, ConfigOrigin origin);

}  // namespace tokdyno
