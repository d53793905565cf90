#include "engine/launch.hpp"

#include <array>

#include "base/pattern.hpp"
#include "engine/custom_launch.hpp"
#include "engine/llama_cpp_launch.hpp"
#include "net/server.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

// Variables that choose devices and threads. They are the user's to set, so they join the config and its hash.
constexpr std::array kAdoptedPrefixes{"GGML_",
                                      "OMP_",
                                      "MKL_",
                                      "CUDA_VISIBLE_DEVICES",
                                      "CUDA_DEVICE_ORDER",
                                      "HIP_VISIBLE_DEVICES",
                                      "ROCR_VISIBLE_DEVICES",
                                      "HSA_OVERRIDE_GFX_VERSION",
                                      "ONEAPI_DEVICE_SELECTOR"};

bool is_adopted_variable(const std::string& name) {
  return std::ranges::any_of(kAdoptedPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

bool sets_an_engines_options(const std::string& variable) {
  return std::ranges::any_of(launchable_engines(), [&](const EngineKind* kind) {
    const Launcher& launcher = *kind->launcher;
    const bool is_its_own = !launcher.variable_prefix.empty() && variable.starts_with(launcher.variable_prefix);
    return is_its_own && !std::ranges::contains(launcher.kept_variables, variable);
  });
}

std::string program_of(const Config& config) {
  if (!config.command.empty()) return config.command.front();
  return config.binary.empty() ? launcher_of(config).server_program() : config.binary;
}

// Says what a setting's value should have been. The text is empty if the value is right.
std::string fault_in(const Setting& setting, const json::value& value) {
  const Count whole = value.is_int64() ? integer_at(value, "") : std::nullopt;
  constexpr std::int64_t kCountLimit = std::int64_t{1} << 48;
  const bool is_count = whole >= 0 && whole < kCountLimit;
  if (setting.may_be_auto && value == "auto") return "";
  switch (setting.type) {
    case Setting::count:
      return is_count ? "" : "a whole number, 0 or more";
    case Setting::layers:
      return is_count || value == "all" ? "" : "a number of layers, or \"all\"";
    case Setting::number:
      return value.is_number() ? "" : "a number";
    case Setting::flag:
      return value.is_bool() ? "" : "true or false";
    case Setting::file:
      return is_file(plain_text(value)) ? "" : "a file, and there is no " + plain_text(value);
    default:
      if (!setting.choices.empty() && std::ranges::count(setting.choices, plain_text(value)) == 0)
        return "one of " + join(setting.choices, ", ");
      return value.is_string() ? "" : "text in quotes";
  }
}

void pin_settings(Config& config, const std::vector<Setting>& table) {
  Strings keys;
  for (const Setting& setting : table) keys.emplace_back(setting.key);
  config.source.allow_only("settings", keys);
  for (const Setting& setting : table) {
    if (const json::value* value = config.settings.if_contains(setting.key)) {
      const std::string fault = fault_in(setting, *value);
      if (!fault.empty())
        refuse("{}: '{}' must be {}", config.source.place(std::string("settings.") + setting.key), setting.key, fault);
    }
    for (const std::string& variable : setting.flags) {
      if (config.env.contains(variable))
        refuse("{}: {} is pinned. Set '{}' under [settings] instead.", config.source.place("env." + variable), variable,
               setting.key);
    }
    for (const std::string& arg : config.args) {
      if (std::ranges::count(setting.flags, arg.substr(0, arg.find('='))) == 0) continue;
      refuse("{}: {} is pinned. Set '{}' under [settings] instead.", config.source.place("args"), arg, setting.key);
    }
  }
  for (const char* positive : {"context", "slots", "threads"}) {
    if (integer_at(config.settings, positive) == 0)
      refuse("{}: '{}' must be 1 or more", config.source.place(std::string("settings.") + positive), positive);
  }
}

}  // namespace

bool Launcher::has_setting(std::string_view key) const { return std::ranges::contains(settings(), key, &Setting::key); }

const EngineKind& default_engine_for(const Path& model) {
  if (is_folder(model)) {
    for (const EngineKind* kind : launchable_engines()) {
      if (kind->launcher->takes_a_folder) return *kind;
    }
  }
  return kLlamaCpp;
}

std::vector<const EngineKind*> launchable_engines() {
  std::vector<const EngineKind*> kinds;
  for (const EngineKind* kind : engine_kinds()) {
    if (kind->launcher != nullptr) kinds.push_back(kind);
  }
  std::ranges::sort(kinds, {}, &EngineKind::name);
  return kinds;
}

const Launcher& launcher_of(const Config& config) {
  if (!config.command.empty()) return kCustomLauncher;
  const Launcher* launcher = config.engine == kCustomEngine ? nullptr : engine_kind(config.engine).launcher;
  if (launcher == nullptr) refuse("{}: this engine needs 'command' and 'url'", config.source.place("engine"));
  return *launcher;
}

Strings server_programs() {
  Strings names;
  for (const EngineKind* kind : launchable_engines()) names.push_back(kind->launcher->server_program());
  return names;
}

bool is_engine_library(const Path& file) {
  // This matches "libggml-cuda.so" and "libllama.so.0".
  static const Pattern library(R"(\A[\w-]*\.so)");
  const std::string name = file.filename();
  if (!library.find(name)) return false;
  const auto starts_the_name = [&](const std::string& prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(launchable_engines(), [&](const EngineKind* kind) {
    return std::ranges::any_of(kind->launcher->library_prefixes, starts_the_name);
  });
}

void pin_config(Config& config) {
  const TomlFile& source = config.source;
  if (config.engine.empty()) config.engine = config.command.empty() ? default_engine_for({}).name : kCustomEngine;
  try {
    if (config.engine != kCustomEngine) config.engine = engine_kind(config.engine).name;
  } catch (const BadInput& error) {
    refuse("{}: {}", source.place("engine"), error.what());
  }
  const Launcher& launcher = launcher_of(config);
  if (config.command.empty()) {
    if (config.model.empty()) refuse("{}: the config names no 'model'", source.place(""));
    for (const char* key : {"url", "image"}) {
      if (source.values.contains(key))
        refuse("{}: '{}' goes with 'command'; otherwise tokdyno chooses the port", source.place(key), key);
    }
    pin_settings(config, launcher.settings());
  }
  for (const std::string& file : config.files) {
    if (!is_file(file) && !is_folder(file)) refuse("{}: there is no {}", source.place("files"), file);
  }
  const json::value* layers = config.settings.if_contains("gpu_layers");
  config.gpu_asked = (layers != nullptr && *layers != 0) || (config.gpus && !config.gpus->empty());
  if (config.gpus && config.gpus->empty() && launcher.has_setting("gpu_layers")) preset(config, "gpu_layers", 0);
  launcher.pin(config);
  for (const Setting& setting : launcher.settings()) preset(config, setting.key, setting.preset);
  for (const auto& [name, value] : environment()) {
    if (is_adopted_variable(name)) config.env.emplace(name, value);
  }
}

LaunchPlan plan_program(const Config& config, const std::string& program) {
  const auto found = find_program(program);
  if (!found) {
    refuse("cannot find {}. Install it and put it on PATH, or give its path as '{}' in a config.", program,
           config.command.empty() ? "binary" : "command");
  }
  LaunchPlan plan{.command = {.words = {found->string()},
                              .variables = environment(),
                              .folder = config.folder,
                              .stop_script = config.stop},
                  .record = {.config = config.name,
                             .settings = config.settings,
                             .args = config.command.empty() ? config.args : config.command,
                             .env = config.env,
                             .gpu_asked = config.gpu_asked}};
  for (const auto& [name, value] : environment()) {
    const bool is_an_option = sets_an_engines_options(name);
    if (is_an_option) plan.record.cleared_env.push_back(name);
    if (is_an_option || name.starts_with("TOKDYNO_")) plan.command.variables->erase(name);
  }
  for (const auto& [name, value] : config.env) (*plan.command.variables)[name] = value;
  return plan;
}

LaunchPlan plan_launch_for_any_port(const Config& config, const Path& scratch, const Url& address) {
  const Launcher& launcher = launcher_of(config);
  LaunchPlan plan = plan_program(config, program_of(config));
  plan.url =
      config.url.empty() ? address : parse_url(replace_all(config.url, kPortVariable, std::to_string(address.port)));
  launcher.plan(config, scratch, plan);
  return plan;
}

LaunchPlan plan_launch(const Config& config, const Path& scratch, const std::optional<Url>& address) {
  LaunchPlan plan =
      plan_launch_for_any_port(config, scratch, address ? *address : parse_url(std::to_string(free_port())));
  const auto fill_port = [&](std::string& text) {
    text = replace_all(text, kPortVariable, std::to_string(plan.url.port));
  };
  std::ranges::for_each(plan.command.words, fill_port);
  for (auto& variable : *plan.command.variables) fill_port(variable.second);
  fill_port(plan.command.stop_script);
  return plan;
}

std::optional<Command> bare_program_of(const Config& config) {
  if (!find_program(program_of(config))) return std::nullopt;
  return plan_program(config, program_of(config)).command;
}

DeviceList devices_of(const Config& config) {
  const Launcher& launcher = launcher_of(config);
  const auto program = launcher.list_devices != nullptr ? bare_program_of(config) : std::nullopt;
  return program ? launcher.list_devices(*program) : DeviceList();
}

void read_back(const Config& config, const ServerInfo& server, Launch& record) {
  const auto compare = [&](const char* key, const Figure& asked, const Figure& got, double slack_below,
                           double slack_above) {
    if (!asked || !got) return;
    if (*got >= *asked - slack_below && *got <= *asked + slack_above) {
      record.read_back.emplace_back(key);
    } else {
      record.mismatches.push_back(fmt::format("{} is {:g}, not {:g}", key, *got, *asked));
    }
  };
  const json::value settings = config.settings;
  Figure context = number_at(settings, "context");
  const Figure slots = number_at(settings, "slots");
  // llama.cpp shares its context out among the slots, unless they use one cache, and rounds each share up.
  if (launcher_of(config).slots_share_context && context && slots && server.context < *context) *context /= *slots;
  constexpr double kMostRoundingUp = 256;
  compare("context", context, server.context, 1, kMostRoundingUp);
  compare("slots", slots, server.slots, 0, 0);
  for (const char* key : {"temperature", "top_p", "top_k", "min_p"}) {
    compare(key, number_at(settings, key), number_at(server.sampling, key), 1e-4, 1e-4);
  }
  if (config.settings.contains("speculation") && settings.at("speculation") != "none")
    compare("speculation", 1, server.speculative, 0, 0);
}

std::string flag_for(const Setting& setting, const Config& config, const Help& help) {
  std::string flag = help.spelling(setting.flags);
  const json::value& value = config.settings.at(setting.key);
  // A build for the CPU alone may have no flag for GPU layers.
  const bool keeps_off_the_gpu = setting.type == Setting::layers && value == 0;
  if (flag.empty() && value != setting.preset && !keeps_off_the_gpu) {
    refuse("{}: this build of {} has no {} for '{}'. Upgrade it, or drop the setting.",
           config.source.place(std::string("settings.") + setting.key), config.engine, setting.flags.front(),
           setting.key);
  }
  return flag;
}

std::string setting_text(const json::value& value) { return value == "all" ? "999" : plain_text(value); }

void preset(Config& config, std::string_view key, const json::value& value) {
  if (!value.is_null()) config.settings.emplace(key, value);
}

MaybeText layers_on_cpu(const Config& config, const Count& model_layers) {
  const json::value settings = config.settings;
  const Count on_gpu = integer_at(settings, "gpu_layers");
  if (on_gpu == 0) return "every layer";
  if (on_gpu && on_gpu < model_layers) return fmt::format("{} of {} layers", *model_layers - *on_gpu, *model_layers);
  if (const Count experts = integer_at(settings, "cpu_moe_layers"); experts > 0)
    return "the experts of " + counted(*experts, "layer");
  return contains(text_at(settings, "override_tensor"), "CPU") ? MaybeText("some tensors") : std::nullopt;
}

}  // namespace tokdyno
