#include "measure/lineup.hpp"

#include <set>

#include "engine/connect.hpp"
#include "engine/launch.hpp"
#include "engine/llama_swap_file.hpp"
#include "measure/model_folder.hpp"
#include "measure/sweep.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

std::vector<Origin> models_of_swap_file(const Path& file) {
  std::vector<Origin> origins;
  for (const SwapEntry& entry : read_llama_swap_file(file)) {
    if (entry.is_for_chat) origins.push_back({.swap_file = fs::absolute(file), .model = entry.config.name});
    if (!entry.is_for_chat) say(fmt::format("Left out: {}, which is an embedding model.", entry.config.name));
  }
  return origins;
}

// Two files of one name, in different folders, must not have one name in the table.
void make_names_unique(std::vector<Origin>& origins) {
  std::map<std::string, int> times_seen;
  for (Origin& origin : origins) {
    const std::string name = name_of_origin(origin);
    const int copy = ++times_seen[name];
    if (copy > 1 && origin.url.empty()) origin.name = fmt::format("{}-{}", name, copy);
  }
}

std::string identity_of_origin(Origin origin) {
  std::error_code absent;
  if (!origin.model_file.empty()) origin.model_file = fs::weakly_canonical(origin.model_file, absent);
  return dump(encode(origin));
}

// A mistyped key would fail for every model, so it is refused once, before any is launched.
void require_known_settings(const json::object& settings) {
  for (const auto& setting : settings) {
    const auto has_it = [&](const EngineKind* kind) { return kind->launcher->has_setting(setting.key()); };
    if (std::ranges::none_of(launchable_engines(), has_it))
      refuse("--set: no engine has a setting '{}'. `tokdyno schema config` lists them.", excerpt(setting.key()));
  }
}

}  // namespace

Lineup::Lineup(Guard& guard, Strings typed, bool one_model_at_a_time)
    : guard_(guard), one_model_at_a_time_(one_model_at_a_time || names_several_models(guard.options.model)) {
  const std::vector<json::object> combinations = combinations_of(guard.options.sweep);
  require_known_settings(combinations.front());
  if (typed.empty()) typed.emplace_back();
  std::vector<Origin> origins;
  std::set<std::string> seen;
  for (const std::string& target : typed) {
    for (Origin& origin : origins_of(target)) {
      if (seen.insert(identity_of_origin(origin)).second) origins.push_back(std::move(origin));
    }
  }
  if (origins.empty()) refuse("there is no chat model in {}", join(typed, ", "));
  const bool has_only_servers = std::ranges::none_of(origins, [](const Origin& origin) { return origin.url.empty(); });
  if (has_only_servers && !guard.options.sweep.empty())
    refuse("--set cannot change a server that is running. Give a model file or a config.");
  make_names_unique(origins);
  for (const Origin& origin : origins) {
    for (const json::object& settings : combinations)
      contenders_.push_back({with_overrides(origin, settings), name_of_origin(origin), settings});
  }
}

Lineup::~Lineup() {
  for (Server& server : servers_) {
    try {
      despite_interruption([&] { put_back(server); });
    } catch (const std::exception& error) {
      say(fmt::format("{} could not be put back as it was: {}", server.engine->endpoint().url.text(), error.what()));
    }
  }
}

std::vector<Origin> Lineup::origins_of(const std::string& typed) {
  const std::string ending = lower(Path(typed).extension().string());
  if ((ending == ".yaml" || ending == ".yml") && !contains(typed, "://")) return models_of_swap_file(typed);
  if (is_folder(typed) && !is_file(guard_.lab.configs_folder() / (typed + ".toml")))
    return models_in_folder(typed, guard_.options.engine);
  const Origin origin = find_origin(typed, guard_.options, guard_.lab);
  return origin.url.empty() || !one_model_at_a_time_ ? std::vector{origin} : models_of_server(origin);
}

std::vector<Origin> Lineup::models_of_server(const Origin& server) {
  const Endpoint endpoint{.url = parse_url(server.url), .key = guard_.options.key, .silence = guard_.options.timeout};
  if (is_on_this_machine(endpoint.url)) guard_.claim_for_server(endpoint);
  const auto is_this_one = [&](const Server& known) { return known.engine->endpoint().url.text() == server.url; };
  if (std::ranges::none_of(servers_, is_this_one))
    servers_.push_back({connect_engine(endpoint, guard_.options.engine)});
  Engine& engine = *std::ranges::find_if(servers_, is_this_one)->engine;

  const std::string wanted = server.model.empty() ? guard_.options.model : server.model;
  std::vector<Origin> origins;
  if (wanted != "all") {
    for (const auto name : split(wanted, ',')) {
      choose_model(engine, std::string(trim(name)));
      origins.push_back({.url = server.url, .model = engine.info.model});
    }
    return origins;
  }
  for (const std::string& name : chat_models_at(endpoint, guard_.options.engine))
    origins.push_back({.url = server.url, .model = name});
  return origins;
}

void Lineup::unload_all(Server& server) {
  Engine& engine = *server.engine;
  std::vector<ServedModel> loaded = engine.models();
  std::erase_if(loaded, std::not_fn(&ServedModel::loaded));
  if (!server.found_loaded) server.found_loaded = loaded;
  for (const ServedModel& model : loaded) {
    engine.info.model = model.name;
    if (const MaybeText obstacle = engine.unload(guard_.options.timeout, guard_.clock))
      say(fmt::format("{} stays in memory: {}.", model.name, *obstacle));
  }
}

void Lineup::put_back(Server& server) {
  if (!server.found_loaded) return;
  unload_all(server);
  for (const ServedModel& model : *server.found_loaded) {
    say(fmt::format("Loading {} again, as it was.", model.name));
    if (!server.engine->request_load(model)) say(fmt::format("The server did not load {} again.", model.name));
  }
}

Target Lineup::open(const Contender& contender, Room room) {
  for (Server& server : servers_) {
    const Url& url = server.engine->endpoint().url;
    const bool is_in_the_way = url.text() == contender.origin.url || is_on_this_machine(url);
    if (server.engine->swaps_models() && is_in_the_way) unload_all(server);
  }
  Target target = open_target(guard_, contender.origin, room);
  if (const MaybeText reason =
          target.config && !contender.swept.empty() ? why_settings_cannot_work(target.config->settings) : std::nullopt)
    throw ImpossibleSettings(*reason);
  return target;
}

}  // namespace tokdyno
