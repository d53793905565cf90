#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

extern const EngineKind kOllama;
extern const Launcher kOllamaLauncher;

// Writes a pinned config of llama.cpp or Ollama as a Modelfile. Comments say what a Modelfile cannot hold.
std::string ollama_modelfile(const Config& pinned);

}  // namespace tokdyno
