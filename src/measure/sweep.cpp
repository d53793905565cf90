#include "measure/sweep.hpp"

#include "engine/llama_cpp_launch.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kMostCombinations = 10'000;

std::string without_dashes(std::string_view flag) {
  return replace_all(std::string(flag.substr(std::min(flag.find_first_not_of('-'), flag.size()))), "-", "_");
}

// Finds llama.cpp's setting by its key, by a flag such as "-ngl" or "ngl", or by its column in llama-bench's table.
std::optional<Setting> setting_named(const std::string& typed) {
  static const std::map<std::string, std::string> columns{{"n_threads", "t"}, {"n_batch", "b"},  {"n_ubatch", "ub"},
                                                          {"type_k", "ctk"},  {"type_v", "ctv"}, {"mmp", "lm"}};
  std::string name = without_dashes(typed);
  if (columns.contains(name)) name = columns.at(name);
  const auto is_its_flag = [&](const std::string& flag) { return without_dashes(flag) == name; };
  for (Setting& setting : llama_settings()) {
    // Ollama has a setting of its own called mmap.
    if (name == setting.key || (name != "mmap" && std::ranges::any_of(setting.flags, is_its_flag)))
      return std::move(setting);
  }
  return std::nullopt;
}

json::value swept_value(const std::optional<Setting>& setting, const std::string& key, std::string_view word) {
  const bool is_a_switch = (setting && setting->type == Setting::flag) || key == "mmap" || key == "prefix_caching";
  if (word == "on" || word == "off") return word == "on";
  if (is_a_switch && (word == "0" || word == "1")) return word == "1";
  if (key == "load_mode" && (word == "0" || word == "1")) return word == "1" ? "mmap" : "none";
  if (setting && setting->type == Setting::layers && word == "-1") return "all";
  // As in llama-bench, a slash stands for a comma inside one value.
  if (key == "tensor_split" || key == "devices") return encode(replace_all(std::string(word), "/", ","));
  if (key == "override_tensor") return encode(replace_all(std::string(word), ";", ","));
  const Count thousands = lower(word).ends_with('k') ? to_integer(word.substr(0, word.size() - 1)) : std::nullopt;
  if (thousands > 0 && thousands < 1 << 20) return *thousands * 1024;
  return try_parse_json(word).value_or(json::string(word));
}

}  // namespace

Dimension read_dimension(const std::string& list) {
  const auto equals = list.find('=');
  if (equals == std::string::npos || trim(list.substr(equals + 1)).empty())
    refuse("--set takes a setting and its values, such as threads=4,8; '{}' has none", excerpt(list));
  const std::string typed(trim(list.substr(0, equals)));
  const std::optional<Setting> setting = setting_named(typed);
  const std::string key = setting ? setting->key : without_dashes(typed);
  Dimension choices;
  for (const auto word : split(std::string_view(list).substr(equals + 1), ',')) {
    if (trim(word).empty()) continue;
    json::object choice{{key, swept_value(setting, key, trim(word))}};
    if (!std::ranges::contains(choices, choice)) choices.push_back(std::move(choice));
  }
  if (choices.empty()) refuse("--set {} has no value", excerpt(list));
  return choices;
}

std::vector<json::object> combinations_of(const std::vector<Dimension>& space) {
  std::vector<json::object> combinations(1);
  for (const Dimension& choices : space) {
    if (combinations.size() * choices.size() > kMostCombinations) refuse("that makes over 10,000 combinations");
    std::vector<json::object> longer;
    for (const json::object& combination : combinations) {
      for (const json::object& choice : choices) merge(longer.emplace_back(combination), choice);
    }
    combinations = std::move(longer);
  }
  return combinations;
}

std::vector<json::object> combinations_of(const Strings& lists) {
  std::vector<Dimension> space;
  for (const std::string& list : lists) {
    Dimension choices = read_dimension(list);
    const auto has_the_key = [&](const Dimension& other) {
      return other.front().begin()->key() == choices.front().begin()->key();
    };
    // As in llama-bench, a setting that is given twice has the values of both.
    if (const auto same = std::ranges::find_if(space, has_the_key); same != space.end()) {
      same->append_range(choices);
    } else {
      space.push_back(std::move(choices));
    }
  }
  return combinations_of(space);
}

json::object for_engine_of(const Config& config, json::object settings) {
  const bool has_two_halves = config.engine.empty() || launcher_of(config).has_setting("kv_type_k");
  if (!settings.contains("kv_type") || !has_two_halves) return settings;
  const json::value type = settings.at("kv_type");
  settings.erase("kv_type");
  for (const char* half : {"kv_type_k", "kv_type_v"}) settings.emplace(half, type);
  return settings;
}

Config with_settings(Config config, const json::object& settings) {
  merge(config.settings, settings);
  // Else a key that is not in the file would escape the check for unknown ones.
  if (!settings.empty()) merge(config.source.values, {{"settings", settings}});
  return config;
}

MaybeText why_settings_cannot_work(const json::object& pinned) {
  const bool is_quantised = contains(text_at(pinned, "kv_type_v"), "q") || contains(text_at(pinned, "kv_type"), "q");
  if (is_quantised && at(pinned, "flash_attention") == false) return "a quantised V cache needs flash attention";
  return std::nullopt;
}

}  // namespace tokdyno
