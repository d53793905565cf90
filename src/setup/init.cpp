#include "setup/init.hpp"

#include "base/pattern.hpp"
#include "engine/adopt_command.hpp"
#include "engine/launch.hpp"
#include "measure/new_config.hpp"
#include "net/hub.hpp"
#include "os/files.hpp"
#include "record/config_text.hpp"
#include "record/scrub.hpp"

namespace tokdyno {
namespace {

Config config_from_source(const InitOptions& init) {
  const EngineKind* named = init.engine.empty() ? nullptr : &engine_kind(init.engine);
  const Launcher* launcher = named != nullptr ? named->launcher : nullptr;
  Config config{.model = init.source};
  const bool is_here = is_file(init.source) || is_folder(init.source);
  if (!is_here && (launcher == nullptr || !launcher->has_a_model_store)) {
    if (contains(init.source, " -"))
      refuse("put a launch command after --, with no quotes round it: tokdyno init -- {}", init.source);
    const bool is_path = is_folder(Path(init.source).parent_path()) || !is_hub_name(init.source);
    if (is_path) {
      refuse(
          "there is no file {}. Give a GGUF file, a Hugging Face name (OWNER/NAME:QUANT), an Ollama model with "
          "--engine ollama, or a launch command after --.",
          init.source);
    }
    config.model = download_model(init.source, launcher != nullptr && launcher->takes_a_folder);
  }
  config.engine = named != nullptr ? named->name : default_engine_for(config.model).name;
  return config;
}

// Returns the config's model. For a command that names no GGUF file, it returns the program.
Path what_a_config_runs(const Config& config) {
  if (!config.model.empty()) return config.model;
  const auto model =
      std::ranges::find_if(config.command, [](const std::string& word) { return word.ends_with(".gguf"); });
  return model != config.command.end() ? *model : config.command.front();
}

std::string name_for(const Config& config) {
  const Path source = what_a_config_runs(config);
  const std::string file_name = (source.has_filename() ? source : source.parent_path()).filename();
  std::string name = scrub_name(replace_all(file_name, ".gguf", ""));
  // A split model's "-00001-of-00003" and any angle brackets are dropped. Other odd characters become dashes.
  name = Pattern(R"(-\d{5}-of-\d{5}$|[<>])").replace(name, "");
  name = Pattern(R"([^\w.+-]+)").replace(name, "-");
  const bool engine_goes_without_saying =
      config.engine == default_engine_for({}).name || config.engine == kCustomEngine;
  return engine_goes_without_saying ? name : name + "-" + config.engine;
}

std::string config_text(const Config& given, const Config& pinned) {
  std::string text = toml_line("engine", encode(pinned.engine));
  for (const auto& [key, value] :
       {std::pair{"model", &given.model}, {"binary", &given.binary}, {"url", &given.url}, {"stop", &given.stop}}) {
    if (!value->empty()) text += toml_line(key, encode(publishable_text(*value, key)));
  }
  if (!given.command.empty()) text += toml_line("command", encode(publishable_words(given.command)));
  if (!given.args.empty()) text += toml_line("args", encode(publishable_words(given.args)));
  text += toml_line("benchmarks", json::array{"chat", "depth", "eval"});
  if (!pinned.settings.empty()) text += "\n[settings]\n";
  for (const Setting& setting : launcher_of(pinned).settings()) {
    const json::value* value = pinned.settings.if_contains(setting.key);
    if (value != nullptr) text += toml_line(setting.key, publishable_setting(*value, setting.key));
  }
  if (!given.env.empty()) text += "\n[env]\n";
  for (const auto& [name, value] : given.env) text += toml_line(name, encode(publishable_text(value, name)));
  return text;
}

}  // namespace

Path write_config(const Lab& lab, const InitOptions& init) {
  Config config = init.command.empty() ? config_from_source(init) : config_from_command(init.command);
  if (!init.url.empty()) config.url = init.url;
  config.stop = init.stop;
  config.source.places[""] = "the new config";
  if (!config.command.empty() && config.url.empty() && !contains(join(config.command, " "), kPortVariable)) {
    refuse("the command names no port. Say where its server listens, with --url.");
  }
  if (contains(init.name, "/")) refuse("--name must not hold a '/'; --out takes a path");
  Path file = init.out;
  if (init.out.empty()) {
    const std::string name = init.name.empty() ? name_for(config) : init.name;
    file = lab.configs_folder() / (name + ".toml");
  }
  if (is_file(file) && !init.force)
    refuse("{} exists already. Give another --name, or --force to replace it.", file.string());

  Guard guard({.lab = lab.root()});
  complete_new_config(guard, config, init.command.empty() ? ConfigOrigin::model : ConfigOrigin::command);
  Config pinned = config;
  pin_config(pinned);
  if (init.out.empty()) lab.create();
  write_atomically(file, config_text(config, pinned));
  return file;
}

}  // namespace tokdyno
