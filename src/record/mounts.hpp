#pragma once

#include "record/config.hpp"

namespace tokdyno {

// The files of the host that a container's command uses. For `docker run -v /srv/models:/models IMAGE -m
// /models/a.gguf`, that is /srv/models/a.gguf.
struct MountedFiles {
  std::vector<Path> paths;  // files and model folders of this machine
  // False where the container's weights may be elsewhere: in a volume, in a download, or wherever Compose says.
  bool hold_the_model = true;
};

// Finds the files that a container's command names through its mounts. A config that runs no container has none.
MountedFiles find_mounted_files(const Config& config);

// Whether the value of this flag, variable or field is a model: -m, --model-path, LLAMA_ARG_MODEL.
bool names_a_model(std::string_view name);

}  // namespace tokdyno
