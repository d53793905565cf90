#include "measure/target.hpp"

#include "engine/connect.hpp"
#include "engine/launch.hpp"
#include "formats/gguf.hpp"
#include "os/console.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

Url the_local_engine() {
  const auto found = find_local_engines();
  Strings lines;
  for (const auto& [url, name] : found) lines.push_back(fmt::format("{} at {}", name, url.text()));
  if (found.empty())
    refuse("found no engine on the ports {}. Start one, or give a URL, a config (.toml) or a model file (.gguf).",
           searched_ports());
  say(fmt::format("Found {}.{}", join(lines, ", and "),
                  found.size() > 1 ? " Using the first; give a URL to choose another." : ""));
  return found.front().first;
}

Config model_config(const Path& file, const Options& options, Room room) {
  const Count trained = read_gguf_header(file).trained_context;
  Config config{
      .name = file.stem(),
      .engine = std::string((options.engine.empty() ? default_engine_for(file) : engine_kind(options.engine)).name),
      .model = fs::absolute(file),
      .folder = fs::current_path(),
      .source = {.places = {{"", file.string()}}}};
  const std::int64_t context = std::min(room.context, trained.value_or(room.context));
  const std::int64_t shares = launcher_of(config).slots_share_context ? room.slots : 1;
  config.settings = {{"context", context * shares}, {"slots", room.slots}};
  return config;
}

}  // namespace

Target config_target(Config config) {
  pin_config(config);
  ConfigLock lock = lock_config(config);
  return {.config = std::move(config), .lock = std::move(lock)};
}

std::optional<Path> config_file(const std::string& typed, const Lab& lab) {
  if (contains(typed, "://")) return std::nullopt;
  const bool is_toml = lower(typed).ends_with(".toml");
  if (is_toml && is_file(typed)) return typed;
  Path in_lab = lab.configs_folder() / (is_toml ? typed : typed + ".toml");
  if (is_file(in_lab)) return in_lab;
  if (is_file(typed + ".toml") && !is_file(typed)) return typed + ".toml";
  Strings known;
  for (const Path& file : list_folder(lab.configs_folder())) known.push_back(file.stem());
  const std::string hint = suggestion(Path(typed).stem().string(), known);
  if (is_toml) refuse("there is no config file {}.{}", typed, hint);
  // A bare word is more often a slip than a host.
  if (!hint.empty() && typed.find_first_of(".:/") == std::string::npos && !is_file(typed)) {
    refuse("the lab has no config '{}'.{} For a host, write http://{}.", typed, hint, typed);
  }
  return std::nullopt;
}

Target resolve_target(const std::string& typed, const Options& options, const UserSettings& user, Room room,
                      const std::function<void(Config&)>& complete) {
  if (typed.empty()) return {.url = the_local_engine()};
  if (const auto file = config_file(typed, Lab::locate(options.lab))) {
    if (!options.engine.empty()) refuse("--engine does not go with a config, which names its own");
    return config_target(read_config(*file, user));
  }
  const auto model_target = [&](const Path& file) {
    Config config = model_config(file, options, room);
    complete(config);
    return config_target(std::move(config));
  };
  if (!contains(typed, "://")) {
    if (is_folder(typed) || lower(typed).ends_with(".safetensors"))
      refuse("{} is not a GGUF file. For a folder of safetensors, `tokdyno init FOLDER` writes a vLLM config.", typed);
    if (is_file(typed) || lower(typed).ends_with(".gguf")) return model_target(typed);
    if (is_file(typed + ".gguf")) return model_target(typed + ".gguf");  // as runs name it
    if (typed.starts_with('/') || typed.starts_with('.')) refuse("{} is not a config or a model file", typed);
  }
  try {
    return {.url = parse_url(typed)};
  } catch (const BadInput& error) {
    if (contains(typed, "/") || contains(typed, "@")) throw;
    refuse("{} If it is a model's name, write --model {}.", error.what(), excerpt(typed));
  }
}

}  // namespace tokdyno
