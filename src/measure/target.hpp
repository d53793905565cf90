#pragma once

#include "lab/lab.hpp"
#include "measure/options.hpp"
#include "net/url.hpp"
#include "record/config_hash.hpp"

namespace tokdyno {

class Guard;

// A server that is running, or a config to launch.
struct Target {
  std::optional<Url> url;
  std::optional<Config> config;
  ConfigLock lock;
  Origin origin;
};

// The room that a bare model file is launched with.
struct Room {
  std::int64_t context = 4096;  // for each slot
  std::int64_t slots = 1;
};

// Finds what `typed` stands for, without reading any model. It is a URL, a config (a file, or a name in the lab), a
// model file, the name or id of a run in the lab, or empty for the engine that runs here.
Origin find_origin(const std::string& typed, const Options& options, const Lab& lab);
// Returns the word by which a pasted command finds what `run` measured. That is `name`, unless a config, a file or a
// later run has taken that name. Then it is the run's id.
std::string name_for_a_command(const std::string& name, const Run& run, const Lab& lab);
// What a table calls the target.
std::string name_of_origin(const Origin& origin);
// Adds the settings of --set to an origin, and to its name: "small+threads=4".
Origin with_overrides(Origin origin, const json::object& settings);
// Makes an origin's config, not yet pinned. For a model file, that may take a launch to see how much of it fits the
// GPU.
Config config_of(Guard& guard, const Origin& origin, Room room);
// Makes the target, and hashes its files.
Target open_target(Guard& guard, Origin origin, Room room);
Target config_target(Config config);

// The file that `typed` means, if it means a config.
std::optional<Path> config_file(const std::string& typed, const Lab& lab);
// It is null for a config that cannot be read.
MaybeText hash_of_config(const Path& file);
// Finds the lab's config that has this hash now.
std::optional<Path> config_with_hash(const Lab& lab, const std::string& hash);

}  // namespace tokdyno
