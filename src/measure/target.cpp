#include "measure/target.hpp"

#include "base/pattern.hpp"
#include "engine/connect.hpp"
#include "engine/launch.hpp"
#include "engine/llama_swap_file.hpp"
#include "formats/gguf.hpp"
#include "kinds/run_kind.hpp"
#include "measure/new_config.hpp"
#include "measure/sweep.hpp"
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

Config model_config(Guard& guard, const Origin& origin, Room room) {
  const Path file = origin.model_file;
  const Count trained = read_gguf_header(file).trained_context;
  Config config{
      .name = name_of_origin(origin),
      .engine = std::string((origin.engine.empty() ? default_engine_for(file) : engine_kind(origin.engine)).name),
      .model = file,
      .folder = fs::current_path(),
      .source = {.places = {{"", file.string()}}}};
  const std::int64_t context = std::min(room.context, trained.value_or(room.context));
  const std::int64_t slots = integer_at(origin.settings, "slots").value_or(room.slots);
  config.settings = {{"context", context * (launcher_of(config).slots_share_context ? slots : 1)}, {"slots", slots}};
  config = with_settings(config, for_engine_of(config, origin.settings));
  if (!origin.is_complete) complete_new_config(guard, config, ConfigOrigin::bare_model);
  return config;
}

Config swap_config(const Origin& origin) {
  for (SwapEntry& entry : read_llama_swap_file(origin.swap_file)) {
    if (entry.config.name == origin.model) return std::move(entry.config);
  }
  refuse("{} has no model '{}' any more", origin.swap_file, origin.model);
}

std::optional<Path> existing_config_file(const std::string& typed, const Lab& lab) {
  if (contains(typed, "://")) return std::nullopt;
  const bool is_toml = lower(typed).ends_with(".toml");
  if (is_toml && is_file(typed)) return typed;
  Path in_lab = lab.configs_folder() / (is_toml ? typed : typed + ".toml");
  if (is_file(in_lab)) return in_lab;
  if (is_file(typed + ".toml") && !is_file(typed)) return typed + ".toml";
  return std::nullopt;
}

// Returns the origin of the latest run that `typed` names, if there is one.
std::optional<Origin> origin_by_run(const std::string& typed, const Lab& lab) {
  // A port, or a host with its port, is never a name.
  if (contains(typed, "://") || Pattern(R"(\A(.*:)?\d{1,5}(/.*)?\z)").find(typed)) return std::nullopt;
  const MaybeText id = lab.find(typed);
  const auto is_of_one_config = [](const Run& run) {
    return kind_of(run).subject != Subject::no_one_config && was_measured_by_tokdyno(run);
  };
  const std::optional<Run> run = id ? lab.read(*id) : lab.latest_named(typed, is_of_one_config);
  if (!run) return std::nullopt;
  if (!is_of_one_config(*run)) refuse("run {} did not measure one config, so it cannot stand for a target", run->id);
  std::optional<Origin> origin = lab.origin_of(run->id);
  const bool has_lost_its_config =
      origin && !origin->config_file.empty() && hash_of_config(origin->config_file) != origin->config_hash;
  const bool is_known = origin && !(origin->url + origin->config_file + origin->model_file + origin->swap_file).empty();
  if (is_known && !has_lost_its_config) return origin;
  const auto renamed = config_with_hash(lab, origin ? origin->config_hash : run->config_hash.value_or(""));
  if (!renamed) {
    refuse(
        "'{}' names run {}, but what that run measured has changed or is no longer here. Give a config, a model file "
        "or a URL.",
        typed, run->id);
  }
  return with_overrides({.config_file = *renamed}, origin ? origin->settings : json::object());
}

}  // namespace

Target config_target(Config config) {
  pin_config(config);
  ConfigLock lock = lock_config(config);
  return {.config = std::move(config), .lock = std::move(lock)};
}

std::optional<Path> config_file(const std::string& typed, const Lab& lab) {
  if (contains(typed, "://")) return std::nullopt;
  if (auto file = existing_config_file(typed, lab)) return file;
  Strings known;
  for (const Path& file : list_folder(lab.configs_folder())) known.push_back(file.stem());
  const std::string hint = suggestion(Path(typed).stem().string(), known);
  if (lower(typed).ends_with(".toml")) refuse("there is no config file {}.{}", typed, hint);
  // A bare word is more often a slip than a host.
  if (!hint.empty() && typed.find_first_of(".:/") == std::string::npos && !is_file(typed)) {
    refuse("the lab has no config '{}'.{} For a host, write http://{}.", typed, hint, typed);
  }
  return std::nullopt;
}

MaybeText hash_of_config(const Path& file) {
  try {
    return config_target(read_config(file, read_user_settings())).lock.hash;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

std::optional<Path> config_with_hash(const Lab& lab, const std::string& hash) {
  if (hash.empty()) return std::nullopt;
  for (const Path& file : list_folder(lab.configs_folder())) {
    if (file.extension() == ".toml" && hash_of_config(file) == hash) return file;
  }
  return std::nullopt;
}

Origin find_origin(const std::string& typed, const Options& options, const Lab& lab) {
  if (typed.empty()) return {.url = the_local_engine().text()};
  const auto of_model = [&](const Path& file) {
    return Origin{.model_file = fs::absolute(file), .engine = options.engine};
  };
  if (const auto file = existing_config_file(typed, lab)) {
    if (!options.engine.empty()) refuse("--engine does not go with a config, which names its own");
    return {.config_file = fs::absolute(*file)};
  }
  const bool may_be_a_file = !contains(typed, "://");
  if (may_be_a_file && is_file(typed) && !lower(typed).ends_with(".safetensors")) return of_model(typed);
  if (auto origin = origin_by_run(typed, lab)) return std::move(*origin);
  config_file(typed, lab);  // It refuses a name that is a slip for a config's.
  if (may_be_a_file) {
    if (is_folder(typed) || lower(typed).ends_with(".safetensors")) {
      refuse(
          "{} is not a GGUF file. `tokdyno bench` takes a folder of them. For a folder of safetensors, `tokdyno init "
          "FOLDER` writes a vLLM config.",
          typed);
    }
    if (lower(typed).ends_with(".gguf")) return of_model(typed);
    if (is_file(typed + ".gguf")) return of_model(typed + ".gguf");  // as runs name it
    if (typed.starts_with('/') || typed.starts_with('.')) refuse("{} is not a config or a model file", typed);
  }
  try {
    return {.url = parse_url(typed).text()};
  } catch (const BadInput& error) {
    if (contains(typed, "/") || contains(typed, "@")) throw;
    refuse("{} If it is a model's name, write --model {}.", error.what(), excerpt(typed));
  }
}

std::string name_for_a_command(const std::string& name, const Run& run, const Lab& lab) {
  const auto source_of = [&](const std::string& typed) {
    const Origin origin = find_origin(typed, {}, lab);
    return Strings{origin.url, origin.config_file, origin.model_file, origin.swap_file, origin.model};
  };
  try {
    return source_of(name) == source_of(run.id) ? name : run.id;
  } catch (const BadInput&) {
    return run.id;
  }
}

std::string name_of_origin(const Origin& origin) {
  if (!origin.name.empty()) return origin.name;
  if (!origin.config_file.empty()) return Path(origin.config_file).stem();
  if (!origin.model_file.empty()) return Pattern(R"(-\d{5}-of-\d{5}$)").replace(Path(origin.model_file).stem(), "");
  return origin.model.empty() ? origin.url : origin.model;
}

Origin with_overrides(Origin origin, const json::object& settings) {
  if (settings.empty()) return origin;
  origin.name = name_of_origin(origin);
  for (const auto& [key, value] : settings) {
    const std::string text = plain_text(value);
    origin.name += fmt::format("+{}={}", std::string_view(key), is_file(text) ? Path(text).stem().string() : text);
  }
  merge(origin.settings, settings);
  // What a stored origin has of the cache's two halves would outweigh a new kv_type.
  for (const char* half : {"kv_type_k", "kv_type_v"}) {
    if (settings.contains("kv_type") && !settings.contains(half)) origin.settings.erase(half);
  }
  return origin;
}

Config config_of(Guard& guard, const Origin& origin, Room room) {
  if (!origin.model_file.empty()) return model_config(guard, origin, room);
  Config config = origin.swap_file.empty() ? read_config(origin.config_file, guard.user) : swap_config(origin);
  if (!origin.name.empty()) config.name = origin.name;
  if (origin.settings.empty()) return config;
  if (!config.command.empty()) refuse("it gives its whole launch command, so --set cannot change it");
  json::object settings = for_engine_of(config, origin.settings);
  // As in llama-bench, the threads for a prompt follow those for generating, unless the config parts them.
  const bool threads_go_together = at(config.settings, "batch_threads") == at(config.settings, "threads");
  if (settings.contains("threads") && config.settings.contains("batch_threads") && threads_go_together)
    settings.emplace("batch_threads", json::value(settings.at("threads")));
  return with_settings(std::move(config), settings);
}

Target open_target(Guard& guard, Origin origin, Room room) {
  if (!origin.url.empty()) {
    if (!origin.settings.empty()) refuse("a server that is running has its own settings, so --set cannot change them");
    return {.url = parse_url(origin.url), .origin = std::move(origin)};
  }
  Config config = config_of(guard, origin, room);
  if (!origin.model_file.empty()) {
    origin.settings = config.settings;
    origin.is_complete = true;
  }
  Target target = config_target(std::move(config));
  if (!origin.config_file.empty()) {
    const bool is_as_in_the_file = origin.settings.empty();
    origin.config_hash =
        is_as_in_the_file ? target.lock.hash : config_target(read_config(origin.config_file, guard.user)).lock.hash;
  }
  target.origin = std::move(origin);
  return target;
}

}  // namespace tokdyno
