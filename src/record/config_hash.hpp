#pragma once

#include "record/config.hpp"

namespace tokdyno {

struct HashedFile {
  std::string stamp;  // from before it was read
  std::string sha256;
};

struct ConfigLock {
  std::string canonical;  // the text that was hashed
  std::string hash;
  std::map<std::string, std::string> files;  // name -> SHA-256
  std::map<Path, HashedFile> hashed;
  // False for a container whose weights we could not reach. The hash then does not say which model runs.
  bool covers_model = true;
};

// The names of the files whose content is no longer what was hashed. It reads only those whose stamp has changed.
Strings changed_files(const ConfigLock& lock);

// Hashes what decides how the engine behaves, with each file replaced by its SHA-256. Names, ports, folders, keys
// and the list of benchmarks are left out. The config's defaults must be pinned first.
ConfigLock lock_config(const Config& config);

}  // namespace tokdyno
