#include "setup/init.hpp"

#include "base/pattern.hpp"
#include "engine/adopt_command.hpp"
#include "engine/launch.hpp"
#include "measure/new_config.hpp"
#include "net/hub.hpp"
#include "os/files.hpp"
#include "record/scrub.hpp"
#include "setup/serve.hpp"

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

}  // namespace

Path write_config(const Lab& lab, const InitOptions& init) {
  Guard guard({.lab = lab.root()});
  const bool names_a_run = init.command.empty() && init.engine.empty() && !is_file(init.source) &&
                           !is_folder(init.source) && (lab.find(init.source) || lab.latest_named(init.source));
  Config config = init.command.empty() ? Config() : config_from_command(init.command);
  if (names_a_run) {
    config = config_to_serve(guard, find_origin(init.source, guard.options, lab));
  } else if (init.command.empty()) {
    config = config_from_source(init);
  }
  if (!init.url.empty()) config.url = init.url;
  if (!init.stop.empty()) config.stop = init.stop;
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

  if (!names_a_run)
    complete_new_config(guard, config, init.command.empty() ? ConfigOrigin::model : ConfigOrigin::command);
  if (init.out.empty()) lab.create();
  write_new_config(config, file);
  return file;
}

}  // namespace tokdyno
