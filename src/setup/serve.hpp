#pragma once

// Puts a config to real use: by running it, or by writing it for another program.

#include "measure/guard.hpp"

namespace tokdyno {

// Of the servers that are measured by URL, only Ollama can be started again from what a run knows.
bool is_of_a_local_ollama(const Run& run);

// Returns the config, not yet pinned, that an origin stands for. A model of an Ollama that was reached by URL gets a
// config of its own. It refuses any other server's model, and says where that is served.
Config config_to_serve(Guard& guard, const Origin& origin);

// Runs the config at this address until tokdyno is interrupted. It fails if the engine ends first.
void serve_config(Guard& guard, Config config, const Url& address);

// Writes the config as a model of llama-swap's config.yaml.
std::string as_llama_swap_entry(Guard& guard, Config config);
std::string as_modelfile(Config config);

}  // namespace tokdyno
