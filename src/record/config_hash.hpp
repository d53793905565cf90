#pragma once

#include "record/config.hpp"

namespace tokdyno {

struct ConfigLock {
  std::string canonical;  // the text that was hashed
  std::string hash;
  std::map<std::string, std::string> files;  // name -> SHA-256
};

// Hashes what decides how the engine behaves, with each file replaced by its SHA-256. Names, ports, folders, keys
// and the list of benchmarks are left out. The config's defaults must be pinned first.
ConfigLock lock_config(const Config& config);

}  // namespace tokdyno
