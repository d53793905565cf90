#include "workflow/init.hpp"

#include <algorithm>

#include "engine/launch.hpp"
#include "host/sensor.hpp"
#include "record/redact.hpp"
#include "workflow/adopt_command.hpp"
#include "workflow/hub.hpp"

namespace tokdyno {
namespace {

Config config_from_source(const InitOptions& init) {
  Config config{.engine = init.engine.empty() ? "" : std::string(engine_kind(init.engine).name), .model = init.source};
  if (!is_file(init.source) && !is_folder(init.source) && config.engine != "ollama") {
    if (contains(init.source, " -"))
      refuse("put a launch command after --, with no quotes round it: tokdyno init -- {}", init.source);
    const bool is_path = is_folder(Path(init.source).parent_path()) || !is_hub_name(init.source);
    if (is_path) {
      refuse(
          "there is no file {}. Give a GGUF file, a Hugging Face name (OWNER/NAME:QUANT), an Ollama model with "
          "--engine ollama, or a launch command after --.",
          init.source);
    }
    config.model = download_model(init.source, config.engine == "vllm");
  }
  if (config.engine.empty()) config.engine = is_folder(config.model) ? "vllm" : "llama.cpp";
  return config;
}

// Makes the texts of a config fit to publish.
class Publisher {
 public:
  [[nodiscard]] std::string clean(const std::string& text) const { return redactor_.clean(text); }

  [[nodiscard]] std::string text(const std::string& given, const std::string& label = "") const {
    if (names_a_secret(label)) return variable("API_KEY", given);
    if (const auto equals = given.find('=');
        equals != std::string::npos && !contains(given.substr(0, equals), " ") && !is_file(given)) {
      return given.substr(0, equals + 1) + text(given.substr(equals + 1), given.substr(0, equals));
    }
    if ((is_file(given) && given.find_first_of("./") != std::string::npos) ||
        (is_folder(given) && (contains(given, "/") || label == "model"))) {
      Path path = fs::absolute(given).lexically_normal();
      if (!path.has_filename()) path = path.parent_path();
      const std::string name = path.filename();
      if (clean(name) != name || path == home_folder()) return variable("LOCAL_PATH", path);
      return variable(find_program(path) ? "ENGINE_DIR" : "MODELS", path.parent_path()) + "/" + name;
    }
    return clean(given) == given ? given : variable("LOCAL", given);
  }

  [[nodiscard]] json::value words(const Strings& given) const {
    json::array published;
    for (std::size_t i = 0; i < given.size(); ++i) {
      published.emplace_back(
          text(given[i], i > 0 && given[i - 1].starts_with("--") && !given[i].starts_with("--") ? given[i - 1] : ""));
    }
    return published;
  }

 private:
  static std::string variable(const std::string& name, const std::string& value) {
    return "${" + remember_variable(name, value) + "}";
  }

  Redactor redactor_{{}, {}};
};

std::string name_for(const Config& config, const Publisher& publisher) {
  const auto model =
      std::ranges::find_if(config.command, [](const std::string& word) { return word.ends_with(".gguf"); });
  const Path source = !config.model.empty()           ? config.model
                      : model != config.command.end() ? *model
                                                      : config.command.front();
  std::string name =
      publisher.clean(replace_all((source.has_filename() ? source : source.parent_path()).filename(), ".gguf", ""));
  name = Pattern(R"(-\d{5}-of-\d{5}$|[<>])").replace(name, "");
  name = Pattern(R"([^\w.+-]+)").replace(name, "-");
  return config.engine == "llama.cpp" || config.engine == "custom" ? name : name + "-" + config.engine;
}

std::string config_text(const Config& given, const Config& pinned, const Publisher& publisher) {
  std::string text = toml_line("engine", encode(pinned.engine));
  for (const auto& [key, value] :
       {std::pair{"model", &given.model}, {"binary", &given.binary}, {"url", &given.url}, {"stop", &given.stop}}) {
    if (!value->empty()) text += toml_line(key, encode(publisher.text(*value, key)));
  }
  if (!given.command.empty()) text += toml_line("command", publisher.words(given.command));
  if (!given.args.empty()) text += toml_line("args", publisher.words(given.args));
  text += toml_line("benchmarks", json::array{"chat", "depth", "eval"});
  if (!pinned.settings.empty()) text += "\n[settings]\n";
  for (const Setting& setting :
       given.command.empty() ? engine_kind(pinned.engine).launcher->settings() : std::vector<Setting>()) {
    const json::value* value = pinned.settings.if_contains(setting.key);
    if (value != nullptr)
      text += toml_line(setting.key, value->is_string() ? encode(publisher.text(plain_text(*value))) : *value);
  }
  if (!given.env.empty()) text += "\n[env]\n";
  for (const auto& [name, value] : given.env) text += toml_line(name, encode(publisher.text(value, name)));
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
  if (config.engine == "llama.cpp" || config.engine == "ollama") {
    const Sensors sensors = find_sensors();
    preset(config, "gpu_layers", sensors.has_gpu() ? json::value("all") : 0);
  }
  Config pinned = config;
  pin_config(pinned);

  const Publisher publisher;
  if (contains(init.name, "/")) refuse("--name must not hold a '/'; --out takes a path");
  Path file = !init.out.empty()
                  ? Path(init.out)
                  : lab.configs_folder() / ((init.name.empty() ? name_for(config, publisher) : init.name) + ".toml");
  if (is_file(file) && !init.force)
    refuse("{} exists already. Give another --name, or --force to replace it.", file.string());
  if (init.out.empty()) lab.create();
  write_atomically(file, config_text(config, pinned, publisher));
  return file;
}

}  // namespace tokdyno
