#pragma once

#include "engine/engine_kind.hpp"
#include "engine/help.hpp"
#include "record/config.hpp"

namespace tokdyno {

inline constexpr std::int64_t kDefaultContext = 20480;  // room for the 16k step of the depth ladder

// A key of a config's [settings].
struct Setting {
  enum Type { count, number, flag, text, file, layers };

  const char* key;
  Type type;
  json::value preset;  // null for a setting that is left out unless given
  Strings flags;       // its spellings, newest first
  const char* bench_flag = nullptr;
  Strings choices;
  bool may_be_auto = false;  // it also takes "auto", which leaves it to the engine at each launch
};

// What a program says of its GPUs.
struct DeviceList {
  MaybeText backend;  // "CUDA", or "CPU" where it finds no GPU. It is null where the program does not say
  std::vector<Device> devices;
  bool can_fit = false;  // it can work out by itself how much of a model they hold
};

// How to start one engine for one run.
struct LaunchPlan {
  Command command;
  Url url;
  std::string model;    // the name to ask for; empty where the server has only one
  json::object pinned;  // for Engine::pinned
  Launch record;
  json::object sampling;  // where the server does not report its own
  DeviceList listed;
  // Returns the flags that tie the program to these of its devices. It is empty for a program that has none.
  std::function<Strings(const Strings& names)> device_flags;
  std::optional<Strings> own_devices;  // the names of the devices, where the config's settings give them
  // Runs once the server answers.
  std::function<void(const Endpoint&, Launch&)> prepare;
};

struct EngineProgram {
  std::string name;
  std::string use;  // what needs it, for `tokdyno doctor`
};

// How a config starts one engine.
struct Launcher {
  std::vector<EngineProgram> programs;  // the server first
  std::vector<Setting> (*settings)();
  // Fills in the defaults that depend on the model or the machine.
  void (*pin)(Config&);
  // `plan` comes with the program, its environment and a URL.
  void (*plan)(const Config&, const Path& scratch, LaunchPlan& plan);
  // If `words` is a command that starts this engine, it puts that command's model and flags into the config, and
  // returns true.
  bool (*adopt)(const Strings& words, Config& config) = nullptr;
  // Gives a new config those of today's best defaults that differ from the presets. The presets never change, since
  // stored configs rely on them. `is_a_command` says that the config is to do what an adopted command does.
  void (*suggest)(Config& config, bool is_a_command) = nullptr;
  DeviceList (*list_devices)(const Command& program) = nullptr;
  std::optional<ModelPlacement> (*read_placement)(std::string_view log) = nullptr;
  // After a trial launch, this returns the value that the engine chose for each setting that it can tell.
  json::object (*read_choices)(const LaunchPlan& plan, const Endpoint& server, const Path& log) = nullptr;
  Strings automatic_settings;  // those that read_choices() can tell
  // Environment variables with this prefix would set the engine's options without the config's knowledge. No engine
  // inherits them, except for `kept_variables`.
  std::string variable_prefix;
  Strings kept_variables;
  Strings library_prefixes;  // of its own shared libraries, which are a part of its build

  bool takes_a_folder = false;       // its model is a folder of safetensors, and not a GGUF file
  bool has_a_model_store = false;    // its model may be a name that only the engine knows
  bool slots_share_context = false;  // the setting 'context' is for all its slots together, and not for each

  [[nodiscard]] const std::string& server_program() const { return programs.front().name; }
  [[nodiscard]] bool has_setting(std::string_view key) const;
};

// The `engine` of a config that gives a whole command and names no engine.
inline constexpr std::string_view kCustomEngine = "custom";

// The engine for a model that comes without one.
const EngineKind& default_engine_for(const Path& model);
// The engines that have a launcher, by name.
std::vector<const EngineKind*> launchable_engines();
// Returns the launcher that starts a config. It refuses a config that gives no command, for an engine that has no
// launcher.
const Launcher& launcher_of(const Config& config);
// The names that the server of any engine may have.
Strings server_programs();
// Whether the file is one of an engine's own shared libraries, going by its name.
bool is_engine_library(const Path& file);

// Checks a config and fills in every default, so that its hash covers all that the engine would choose for itself.
void pin_config(Config& config);
// Works out the command that starts a config's server, and the URL at which it will listen.
// By default, it listens on a free port of the loopback.
LaunchPlan plan_launch(const Config& config, const Path& scratch, const std::optional<Url>& address = std::nullopt);
// As plan_launch(), but the command still has ${PORT} in place of its port.
LaunchPlan plan_launch_for_any_port(const Config& config, const Path& scratch, const Url& address);
// The config's server program with its environment, and no arguments. It is null where the program is not installed.
std::optional<Command> bare_program_of(const Config& config);
// Asks the config's engine for its GPUs.
DeviceList devices_of(const Config& config);
// The parts of a plan that llama-bench shares with the server.
LaunchPlan plan_program(const Config& config, const std::string& program);
// Compares what the server reports with what the config asked for.
void read_back(const Config& config, const ServerInfo& server, Launch& record);

// Returns the program's spelling of a setting's flag. It refuses a setting that the program has no flag for, unless it
// is at its preset, which such a build has built in.
std::string flag_for(const Setting& setting, const Config& config, const Help& help);
// Returns a setting's value as a word of a command. "all" becomes a number that every build takes.
std::string setting_text(const json::value& value);
// Sets `key` unless the config has it.
void preset(Config& config, std::string_view key, const json::value& value);
// Says which layers the settings leave on the CPU, if any.
MaybeText layers_on_cpu(const Config& config, const Count& model_layers);

}  // namespace tokdyno
