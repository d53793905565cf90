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

// Writes a config with every setting pinned. Paths, keys and whatever else is private go into the user's settings, and
// the config refers to them by variable.
void write_new_config(const Config& config, const Path& file);
// Returns the config file that a target stands for. For a model file or a run's name, it first writes one into the lab.
Path config_file_for(Guard& guard, const std::string& typed);

}  // namespace tokdyno
