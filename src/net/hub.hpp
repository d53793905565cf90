#pragma once

#include "os/descriptor.hpp"

namespace tokdyno {

// Whether the text names a model on Hugging Face: OWNER/NAME, with :QUANT or /FILE.gguf after it, or its URL.
bool is_hub_name(const std::string& typed);

// Downloads a model into the user's cache, resuming where it stopped, and checks each file against the hub's SHA-256.
// Returns the GGUF file or, with `whole_repository`, the folder.
Path download_model(const std::string& typed, bool whole_repository);

}  // namespace tokdyno
