#pragma once

#include "os/descriptor.hpp"
#include "record/origin.hpp"

namespace tokdyno {

// Finds the GGUF models at any depth below a folder, by name. That covers the caches of LM Studio, Hugging Face and
// llama.cpp. A split model counts once. Projectors, embedding models and the like are left out, with a message. A
// damaged file is kept, so that its turn shows what is wrong with it.
std::vector<Origin> models_in_folder(const Path& folder, const std::string& engine);

}  // namespace tokdyno
