#include "measure/new_config.hpp"

#include "engine/engine_process.hpp"
#include "formats/gguf.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"
#include "record/config_text.hpp"

namespace tokdyno {
namespace {

// The memory of the GPUs that a config gets. Both are null where neither the engine nor a sensor gives it.
struct GpuRoom {
  Count free_now;
  Count when_clean;  // once other models have left
};

GpuRoom room_on(const CardChoice& choice) {
  constexpr std::int64_t kDesktopBytes = 2 * kGiB;
  GpuRoom room;
  for (const std::int64_t number : choice.used) {
    const Device& device = *choice.card(number).device;
    add_to(room.free_now, device.free_bytes);
    add_to(room.when_clean, std::max(device.free_bytes.value_or(0), device.memory_bytes.value_or(0) - kDesktopBytes));
  }
  if (!choice.used.empty()) return room;
  for (const GpuCard& card : choice.cards) {
    const Count bytes =
        card.sensor && card.is_allowed && !card.is_integrated() ? card.sensor->gpu->memory_bytes : Count();
    if (bytes) add_to(room.when_clean, *bytes - kDesktopBytes);
  }
  return room;
}

// Estimates cautiously how many layers fit into `bytes`, with their cache. Returns a number, or "all".
json::value layers_that_fit(const Config& pinned, const Count& bytes) {
  constexpr double kBuffersBytes = 1.5 * kGiB;
  if (!bytes || !is_file(pinned.model)) return "all";
  const GgufHeader header = read_gguf_header(pinned.model);
  const double cache_bytes = header.kv_bytes_per_token.value_or(0) * number_at(pinned.settings, "context").value_or(0);
  const double share =
      (static_cast<double>(*bytes) - kBuffersBytes) / (static_cast<double>(header.file_bytes) + cache_bytes);
  if (share >= 1) return "all";
  return std::max<std::int64_t>(0, static_cast<std::int64_t>(share * static_cast<double>(header.layers.value_or(0))));
}

// Lists the settings that a trial is to leave to the engine.
Strings open_settings(const Config& config, ConfigOrigin origin) {
  const Launcher& launcher = launcher_of(config);
  Strings keys = origin == ConfigOrigin::command ? launcher.automatic_settings : Strings();
  if (origin == ConfigOrigin::command && config.settings.contains("draft_model")) keys.emplace_back("speculation");
  if (!config.settings.contains("gpu_layers")) {
    append(keys, {"gpu_layers", "tensor_split"});
    // The tensors that the command itself moves would be pinned twice.
    const bool moves_experts = integer_at(config.settings, "cpu_moe_layers") > 0 ||
                               std::ranges::contains(config.args, "-cmoe") ||
                               std::ranges::contains(config.args, "--cpu-moe");
    if (!moves_experts) keys.emplace_back("override_tensor");
  }
  std::erase_if(keys,
                [&](const std::string& key) { return config.settings.contains(key) || !launcher.has_setting(key); });
  return keys;
}

// Launches the config without its open settings, on clean GPUs, and returns what the engine chose for them.
json::object ask_the_engine(Guard& guard, Config trial, const Strings& open, bool needs_only_the_placement) {
  const Launcher& launcher = launcher_of(trial);
  for (const std::string& key : open) trial.settings.erase(key);
  trial.is_trial = true;
  const ScratchFolder scratch;
  LaunchPlan plan = plan_launch(trial, scratch.path);
  const bool kept_warm = std::exchange(guard.keeps_warm, true);  // heat does not change what fits
  guard.clear_the_way(trial, plan);
  guard.keeps_warm = kept_warm;

  say(fmt::format("Starting {} once, to see what it chooses for {}.", trial.engine,
                  needs_only_the_placement ? "the GPU" : "the settings that the command leaves open"));
  const Path log = scratch.path / "engine.log";
  const Endpoint server{.url = plan.url, .silence = guard.options.timeout};
  // The placement is known before the weights are read, which for a large model takes most of the time.
  const auto has_placed_the_model = [&] {
    const auto placement = launcher.read_placement(read_if_present(log).value_or(""));
    return needs_only_the_placement && placement && placement->uses_a_gpu();
  };
  const EngineProcess process(plan, server, log, guard.clock, has_placed_the_model);
  if (plan.prepare) plan.prepare(server, plan.record);
  return launcher.read_choices(plan, server, log);
}

std::string config_text(const Config& given, const Config& pinned) {
  std::string text = toml_line("engine", encode(pinned.engine));
  for (const auto& [key, value] :
       {std::pair{"model", &given.model}, {"binary", &given.binary}, {"url", &given.url}, {"stop", &given.stop}}) {
    if (!value->empty()) text += toml_line(key, encode(publishable_text(*value, key)));
  }
  if (!given.command.empty()) text += toml_line("command", encode(publishable_words(given.command)));
  if (!given.args.empty()) text += toml_line("args", encode(publishable_words(given.args)));
  if (given.gpus) text += toml_line("gpus", encode(*given.gpus));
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

void complete_new_config(Guard& guard, Config& config, ConfigOrigin origin) {
  const Launcher& launcher = launcher_of(config);
  const bool is_a_command = origin == ConfigOrigin::command;
  if (launcher.suggest != nullptr) launcher.suggest(config, is_a_command);
  if (!launcher.has_setting("gpu_layers")) return;
  Config pinned = config;
  pin_config(pinned);
  const DeviceList listed = devices_of(pinned);
  const bool has_no_gpu = listed.backend == "CPU";
  // A bare model runs wholly on the GPU if there is one, unless the engine's list shows that it may not fit.
  if (origin == ConfigOrigin::bare_model && listed.devices.empty()) return;

  const GpuRoom room = room_on(guard.cards_for(pinned, listed));
  const bool surely_fits = room.free_now && layers_that_fit(pinned, room.free_now) == "all";
  if (has_no_gpu) preset(config, "gpu_layers", config.gpu_asked ? json::value("all") : 0);
  if (has_no_gpu && at(config.settings, "gpu_layers") != 0)
    say("The command asks for a GPU, and this engine finds none. Its runs will be invalid unless you set gpu_layers = "
        "0.");
  const Strings open = open_settings(config, origin);
  const bool can_ask = is_a_command ? bare_program_of(pinned).has_value() : listed.can_fit && !surely_fits;
  if (can_ask && !open.empty()) {
    try {
      const json::object chosen = ask_the_engine(guard, pinned, open, !is_a_command);
      for (const std::string& key : open) preset(config, key, at(chosen, key));
      if (std::ranges::contains(open, "speculation") && at(config.settings, "speculation") == "none")
        say("The command loads a draft model and does not use it. To use it, set speculation = \"draft-simple\".");
    } catch (const Interrupted&) {
      throw;
    } catch (const Failure& fault) {
      if (is_a_command && !has_no_gpu)
        fail("the command does not start, so its settings cannot be pinned: {}", fault.what());
      say(fmt::format("That failed, so tokdyno's own defaults stand in: {}", fault.what()));
    }
  }
  const bool may_have_a_gpu = listed.backend || guard.sensors().has_gpu();
  preset(config, "gpu_layers", may_have_a_gpu ? layers_that_fit(pinned, room.when_clean) : 0);
}

void write_new_config(const Config& config, const Path& file) {
  Config pinned = config;
  pin_config(pinned);
  write_atomically(file, config_text(config, pinned));
}

Path config_file_for(Guard& guard, const std::string& typed) {
  const Origin origin = find_origin(typed, guard.options, guard.lab);
  if (!origin.url.empty()) refuse("'{}' is not a config. `tokdyno init` writes one.", excerpt(typed));
  if (!origin.config_file.empty() && origin.settings.empty()) return origin.config_file;
  Path file = guard.lab.configs_folder() / (replace_all(name_of_origin(origin), "/", "-") + ".toml");
  if (is_file(file)) refuse("the lab has a config {} already. Name that, or remove it.", file.stem().string());
  guard.lab.create();
  write_new_config(config_of(guard, origin, {.context = kDefaultContext}), file);
  say("Wrote " + file.string());
  return file;
}

}  // namespace tokdyno
