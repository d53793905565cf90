#pragma once

#include "lab/lab.hpp"
#include "measure/options.hpp"
#include "net/url.hpp"
#include "record/config_hash.hpp"

namespace tokdyno {

// A server that is running, or a config to launch.
struct Target {
  std::optional<Url> url;
  std::optional<Config> config;
  ConfigLock lock;
};

// The room that a bare model file is launched with.
struct Room {
  std::int64_t context = 4096;  // for each slot
  std::int64_t slots = 1;
};

// `typed` is a URL, a config (a file, or a name in the lab), a model file, or empty for the engine that runs here.
// `complete` gets the config that is made for a model file, before it is pinned.
Target resolve_target(const std::string& typed, const Options& options, const UserSettings& user, Room room,
                      const std::function<void(Config&)>& complete);
Target config_target(Config config);
// The file that `typed` means, if it means a config.
std::optional<Path> config_file(const std::string& typed, const Lab& lab);

}  // namespace tokdyno
