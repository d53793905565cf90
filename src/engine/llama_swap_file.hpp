#pragma once

#include "record/config.hpp"

namespace tokdyno {

struct SwapEntry {
  Config config;  // with the whole command, as llama-swap would run it
  bool is_for_chat = true;
};

// Reads the models of llama-swap's config.yaml, in the file's order. Each config is named after its model.
std::vector<SwapEntry> read_llama_swap_file(const Path& file);
// Writes a config that has a whole command as such a file.
std::string llama_swap_entry(const Config& config);

}  // namespace tokdyno
