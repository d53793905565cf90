#pragma once

#include "formats/toml.hpp"
#include "os/user.hpp"
#include "record/settings.hpp"

namespace tokdyno {

// Stands for the port that is chosen at launch.
inline constexpr std::string_view kPortVariable = "${PORT}";

// A text of a config that held a variable.
struct WrittenText {
  std::string label;    // the word before it in a command, or its key
  std::string meant;    // "/srv/models/a.gguf"
  std::string written;  // "${MODELS}/a.gguf"
};

// How to launch one model on one engine. Variables are expanded and files are absolute.
struct Config {
  std::string name;
  std::string engine;
  std::string model;
  std::string binary;
  Strings args;
  Strings command;  // a whole launch command, in place of binary, settings and args
  std::string url;
  std::string stop;
  std::string image;
  std::string scripts;
  Strings files;  // hashed, though no argument names them
  std::optional<std::vector<std::int64_t>> gpus;
  Strings benchmarks{"chat", "depth"};
  json::object settings;
  Environment env;

  Path folder;      // where the engine runs
  TomlFile source;  // for the places of keys
  Strings secrets;  // left out of the hash
  std::vector<WrittenText> written;
  Environment variables;  // the ${NAME} variables that the config used, with their values
  bool gpu_asked = false;
  // A trial launches a new config once, to see what the engine chooses for the settings that are left out.
  bool is_trial = false;
  bool is_for_real_use = false;  // its clients are not ours, and add none of its settings to their requests
  Strings trial_args;            // flags that steer only that choice, such as --fit-target
};
BOOST_DESCRIBE_STRUCT(Config, (),
                      (name, engine, model, binary, args, command, url, stop, image, scripts, files, gpus, benchmarks,
                       settings, env))

// Whether a config's hash leaves out the value of a variable or flag of this name. To change this changes hashes.
bool names_a_secret(std::string_view name);

// Reads a config and those that it extends. The engine's own defaults are pinned later, by engine/launch.hpp.
Config read_config(const Path& file, const UserSettings& user);

}  // namespace tokdyno
