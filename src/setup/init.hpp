#pragma once

#include "lab/lab.hpp"

namespace tokdyno {

struct InitOptions {
  std::string source;  // a GGUF file, a model folder, a Hugging Face name an Ollama tag or a run's name
  Strings command;     // or a launch command
  std::string engine;
  std::string name;
  std::string url;
  std::string stop;
  std::string out;
  bool force = false;
};

// Makes a config, writes it as write_new_config() does, and returns the file.
Path write_config(const Lab& lab, const InitOptions& init);

}  // namespace tokdyno
