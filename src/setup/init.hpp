#pragma once

#include "lab/lab.hpp"

namespace tokdyno {

struct InitOptions {
  std::string source;  // a GGUF file, a model folder, a Hugging Face name or an Ollama tag
  Strings command;     // or a launch command
  std::string engine;
  std::string name;
  std::string url;
  std::string stop;
  std::string out;
  bool force = false;
};

// Writes a config with every setting pinned. Paths, keys and whatever else is private go into the user's settings, and
// the config refers to them by variable. Returns the file.
Path write_config(const Lab& lab, const InitOptions& init);

}  // namespace tokdyno
