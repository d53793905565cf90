#include "engine/llama_cpp_launch.hpp"

#include "base/pattern.hpp"
#include "engine/llama_cpp_adopt.hpp"
#include "engine/llama_cpp_log.hpp"
#include "formats/gguf.hpp"
#include "os/files.hpp"
#include "os/machine.hpp"

namespace tokdyno {
namespace {

// Newer builds read options from this file, and from its like in the user's own folder.
constexpr const char* kSystemIni = "/etc/llama.cpp/config.ini";

void pin_llama(Config& config) {
  const std::vector<Path> parts = gguf_parts(config.model);
  for (const Path& part : parts) {
    if (!is_file(part)) refuse("{}: there is no model file {}", config.source.place("model"), part.string());
  }
  config.model = parts.front();
  const GgufHeader header = read_gguf_header(config.model);
  const std::int64_t slots = integer_at(config.settings, "slots").value_or(1);
  preset(config, "context", slots * std::min(kDefaultContext, header.trained_context.value_or(kDefaultContext)));
  preset(config, "threads", usable_cores());
  preset(config, "batch_threads", json::value(config.settings["threads"]));
  if (config.settings.contains("draft_model")) {
    preset(config, "speculation", "draft-simple");
    preset(config, "draft_gpu_layers",
           config.settings.contains("gpu_layers") ? json::value(config.settings["gpu_layers"]) : "all");
    preset(config, "draft_p_min", 0.75);
  }
  if (config.settings.contains("speculation")) preset(config, "draft_max", 16);  // builds differ in both defaults
  if (is_file(kSystemIni)) config.files.emplace_back(kSystemIni);
}

// ik_llama.cpp takes all the settings of speculation in one word, such as "mtp:n_max=3,p_min=0".
Strings ik_speculation_flags(const Config& config) {
  const std::string given(text_at(config.settings, "speculation"));
  if (contains(given, ":")) return {"--spec-type", given};
  const std::string type = given == "draft-simple" ? "draft" : replace_all(given, "draft-", "");
  std::string stage = fmt::format("{}:n_max={}", type, plain_text(config.settings.at("draft_max")));
  if (config.settings.contains("draft_p_min")) stage += ",p_min=" + plain_text(config.settings.at("draft_p_min"));
  return {"--spec-type", stage};
}

Strings old_load_flags(const json::value& mode) {
  if (mode == "mmap" || mode == "auto") return {};
  if (mode == "none") return {"--no-mmap"};
  if (mode == "mlock") return {"--no-mmap", "--mlock"};
  return {mode == "mmap+mlock" ? "--mlock" : "--direct-io"};
}

// Newer builds say where a model went only at level 4, "trace". On older ones that level logs every token, and their
// default says it. The first builds with "trace" do not list it, and are told by --no-log-prefix.
// A trial needs the level above, which names each layer's device.
Strings log_level_flags(const Config& config, const Help& help) {
  if (!help.has("-lv")) return {};
  if (config.is_trial) return {"-lv", "5"};
  const bool has_trace = contains(help.entry_of("-lv"), "4: trace") || help.has("--no-log-prefix");
  return has_trace ? Strings{"-lv", "4"} : Strings{};
}

void plan_llama(const Config& config, const Path& /*scratch*/, LaunchPlan& plan) {
  const Help help(plan.command, {"--help"});
  note_llama_devices(config, help, ",", plan);
  Strings& words = plan.command.words;
  append(words, {"-m", config.model});
  for (const Setting& setting : llama_settings()) {
    if (const json::value* value = config.settings.if_contains(setting.key))
      append(words, llama_server_flags(setting, *value, config, help));
  }
  if (config.is_trial) {
    append(words, config.trial_args);
  } else {
    append(words, flags_to_stop_fitting(help));
  }
  for (const char* fixed : {"--jinja", "--no-context-shift", "--metrics", "--slots"}) {
    if (help.has(fixed)) words.emplace_back(fixed);
  }
  if (!config.is_trial) append(words, log_level_flags(config, help));
  append(words, config.args);
  // In a trial it comes last, so that it outweighs a level among the arguments.
  if (config.is_trial) append(words, log_level_flags(config, help));
  append(words, {"--host", plan.url.host, "--port", std::string(kPortVariable)});
}

DeviceList list_llama_devices(const Command& program) {
  const Help help(program, {"--help"});
  DeviceList list;
  if (help.has("--list-devices")) {
    list = read_device_list(
        run_remembered({.words = {program.words[0], "--list-devices"}, .variables = program.variables}).text);
  } else if (is_ik_server(help) && !help.has("-ngl")) {
    list.backend = "CPU";  // it offers that flag only where it was built for a GPU
  }
  list.can_fit = help.has("--fit");
  return list;
}

json::object read_llama_choices(const LaunchPlan& /*plan*/, const Endpoint& /*server*/, const Path& log) {
  return read_chosen_settings(read_if_present(log).value_or(""));
}

}  // namespace

std::vector<Setting> llama_settings() {
  using enum Setting::Type;
  return {
      {"context", count, nullptr, {"-c", "--ctx-size"}},
      {"slots", count, 1, {"-np", "--parallel"}},
      // Stored configs have this one's flag among their `args`, so server_flags() spells it and it claims none here.
      {"kv_unified", flag, nullptr, {}},
      {"gpu_layers", layers, "all", {"-ngl", "--gpu-layers", "--n-gpu-layers"}, "-ngl"},
      {"cpu_moe_layers", count, 0, {"-ncmoe", "--n-cpu-moe"}, "-ncmoe"},
      {"flash_attention", flag, true, {"-fa", "--flash-attn"}, "-fa"},
      {"kv_type_k", text, "f16", {"-ctk", "--cache-type-k"}, "-ctk"},
      {"kv_type_v", text, "f16", {"-ctv", "--cache-type-v"}, "-ctv"},
      {"batch", count, 2048, {"-b", "--batch-size"}, "-b"},
      {"micro_batch", count, 512, {"-ub", "--ubatch-size"}, "-ub"},
      {"threads", count, nullptr, {"-t", "--threads"}, "-t"},
      {"batch_threads", count, nullptr, {"-tb", "--threads-batch"}},
      {"load_mode",
       text,
       "mmap",
       {"--load-mode", "-lm", "--mmap", "--no-mmap", "--mlock", "-dio", "--direct-io"},
       "-lm",
       {"auto", "mmap", "none", "mlock", "mmap+mlock", "dio"}},
      {"cache_ram", count, 0, {"--cache-ram", "-cram"}},
      {"split_mode", text, nullptr, {"-sm", "--split-mode"}, "-sm"},
      {"tensor_split", text, nullptr, {"-ts", "--tensor-split"}, "-ts"},
      {"main_gpu", count, nullptr, {"-mg", "--main-gpu"}, "-mg"},
      {"devices", text, nullptr, {"-dev", "--device"}, "-dev"},
      {"override_tensor", text, nullptr, {"-ot", "--override-tensor"}, "-ot"},
      {"speculation", text, nullptr, {"--spec-type"}},
      {"draft_model", file, nullptr, {"-md", "--model-draft", "--spec-draft-model"}},
      {"draft_max", count, nullptr, {"--spec-draft-n-max", "--draft-max", "--draft", "--draft-n"}},
      {"draft_p_min", number, nullptr, {"--spec-draft-p-min", "--draft-p-min"}},
      {"draft_gpu_layers",
       layers,
       nullptr,
       {"-ngld", "--spec-draft-ngl", "--gpu-layers-draft", "--n-gpu-layers-draft"}},
      {"chat_template_file", file, nullptr, {"--chat-template-file"}},
      {"temperature", number, nullptr, {"--temp", "--temperature"}},
      {"top_p", number, nullptr, {"--top-p"}},
      {"top_k", count, nullptr, {"--top-k"}},
      {"min_p", number, nullptr, {"--min-p"}},
  };
}

bool is_ik_server(const Help& help) { return help.has("-mla") || help.has("-rtr"); }

Strings flags_to_stop_fitting(const Help& help) {
  // ik_llama.cpp's --fit takes no value, and is off unless it is given.
  return contains(help.line_of("--fit"), "on|off") ? Strings{"--fit", "off"} : Strings{};
}

void note_llama_devices(const Config& config, const Help& help, const char* separator, LaunchPlan& plan) {
  plan.listed = list_llama_devices(plan.command);
  (*plan.command.variables)["XDG_CONFIG_HOME"] = "/nonexistent";
  plan.record.kept_on_cpu = layers_on_cpu(config, read_gguf_header(config.model).layers);
  plan.record.backend = plan.listed.backend;
  plan.record.cpu_only_build = plan.listed.backend == "CPU";
  if (config.settings.contains("devices")) {
    const auto named = split(text_at(config.settings, "devices"), ',');
    plan.own_devices = Strings(named.begin(), named.end());
  } else if (help.has("-dev")) {
    plan.device_flags = [separator](const Strings& names) {
      return Strings{"-dev", names.empty() ? "none" : join(names, separator)};
    };
  }
}

Strings llama_server_flags(const Setting& setting, const json::value& value, const Config& config, const Help& help) {
  const std::string_view key = setting.key;
  if (key == "kv_unified") return {value == true ? "--kv-unified" : "--no-kv-unified"};
  if (key == "load_mode" && !help.has("--load-mode")) return old_load_flags(value);
  if (contains(help.line_of("--spec-type"), "[:k=v")) {
    if (key == "speculation") return ik_speculation_flags(config);
    if (key == "draft_max" || key == "draft_p_min") return {};
  }
  if (key == "speculation" && value == "draft-simple" && !contains(help.line_of("--spec-type"), "draft-simple"))
    return {};
  const std::string flag = flag_for(setting, config, help);
  if (flag.empty()) return {};
  if (key != "flash_attention") return {flag, setting_text(value)};
  if (contains(help.line_of(flag), "on|off")) return {flag, value == true ? "on" : "off"};
  if (value == true) return {flag};
  return help.has("-no-fa") ? Strings{"-no-fa"} : Strings{};
}

const Launcher kLlamaCppLauncher{
    .programs = {{"llama-server", "llama.cpp configs and .gguf targets"},
                 {"llama-bench", "llama-bench's depth ladder"}},
    .settings = llama_settings,
    .pin = pin_llama,
    .plan = plan_llama,
    .adopt = adopt_llama_command,
    .suggest = suggest_llama_settings,
    .list_devices = list_llama_devices,
    .read_placement = read_placement,
    .read_choices = read_llama_choices,
    .automatic_settings = {"context", "slots", "kv_unified", "flash_attention", "kv_type_k", "kv_type_v", "batch",
                           "micro_batch", "threads", "batch_threads", "load_mode"},
    .variable_prefix = "LLAMA_",
    .library_prefixes = {"libggml", "libllama", "libmtmd"},
    .slots_share_context = true};

bool runs_llama_cpp_tools(const Config& config) { return config.engine == kLlamaCpp.name && config.command.empty(); }

}  // namespace tokdyno
