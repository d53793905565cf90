#include "kinds/tune/search_space.hpp"

#include "engine/launch.hpp"
#include "formats/gguf.hpp"
#include "host/sensors/sensor.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

Dimension dimension_of(const Strings& keys, const json::array& values) {
  Dimension choices;
  for (const json::value& value : values) {
    json::object choice;
    for (const std::string& key : keys) choice[key] = value;
    if (std::ranges::count(choices, choice) == 0) choices.push_back(std::move(choice));
  }
  return choices;
}

// An engine has one setting for the type of its KV cache, or one for each half of it.
Strings kv_type_keys(const Config& pinned) {
  return launcher_of(pinned).has_setting("kv_type_k") ? Strings{"kv_type_k", "kv_type_v"} : Strings{"kv_type"};
}

Dimension listed_dimension(const std::string& list, const Config& pinned) {
  Dimension choices = read_dimension(list);
  for (json::object& choice : choices) choice = for_engine_of(pinned, std::move(choice));
  return choices;
}

// Returns the settings that are searched by default. Those that decide whether the model fits come first.
std::vector<Dimension> usual_dimensions(const Config& pinned, std::string_view goal) {
  const json::value settings = pinned.settings;
  const GgufHeader header = is_file(pinned.model) ? read_gguf_header(pinned.model) : GgufHeader();
  const std::int64_t layers = header.layers.value_or(0);
  const bool gpu = devices_of(pinned).backend.value_or("CPU") != "CPU" || find_sensors().has_gpu();
  const std::int64_t threads = integer_at(settings, "threads").value_or(1);
  const Launcher& launcher = launcher_of(pinned);
  std::vector<Dimension> space;
  const auto add = [&](bool matters, const Strings& keys, const json::array& values) {
    if (matters && pinned.settings.contains(keys.front())) space.push_back(dimension_of(keys, values));
  };
  add(gpu && header.expert_parameters > 0, {"cpu_moe_layers"},
      {0, layers / 8, layers / 4, layers * 3 / 8, layers / 2, layers * 3 / 4, layers});
  add(gpu && layers > 0, {"gpu_layers"},
      {"all", layers * 15 / 16, layers * 7 / 8, layers * 3 / 4, layers * 5 / 8, layers / 2, layers / 4});
  add(true, {goal == "prompt_tok_s" && launcher.has_setting("batch_threads") ? "batch_threads" : "threads"},
      {threads, (threads + 1) / 2, (threads * 3 + 3) / 4});
  add(true, {"flash_attention"}, {true, false});
  add(true, kv_type_keys(pinned), {"f16", "q8_0"});
  add(goal == "prompt_tok_s", {launcher.has_setting("micro_batch") ? "micro_batch" : "batch"}, {256, 512, 1024, 2048});
  add(goal != "prompt_tok_s", {"draft_max"}, {2, 4, 8, 16});
  return space;
}

}  // namespace

std::vector<Dimension> search_space(const Config& config, const Strings& lists, std::string_view goal) {
  if (!config.command.empty())
    refuse(
        "{} gives its whole launch command, so it has no settings to search. `tokdyno init -- COMMAND` makes a config "
        "that has.",
        config.name);
  Config pinned = config;
  pin_config(pinned);
  std::vector<Dimension> space = lists.empty() ? usual_dimensions(pinned, goal) : std::vector<Dimension>();
  for (const std::string& list : lists) space.push_back(listed_dimension(list, pinned));
  const auto changes = [&](const json::object& choice) {
    return std::ranges::any_of(choice,
                               [&](const auto& field) { return at(pinned.settings, field.key()) != field.value(); });
  };
  std::erase_if(space, [&](const Dimension& choices) { return std::ranges::none_of(choices, changes); });
  if (space.empty())
    refuse("the search space is empty: no value differs from what {} has. Give some, such as --set threads=4,8.",
           config.name);
  // Pinning each choice refuses a mistyped one now, where it would otherwise show as a failed trial.
  for (const Dimension& choices : space) {
    for (const json::object& choice : choices) {
      Config trial = with_settings(config, choice);
      pin_config(trial);
    }
  }
  return space;
}

}  // namespace tokdyno
