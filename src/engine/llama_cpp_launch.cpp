#include "engine/llama_cpp_launch.hpp"

#include <array>

#include "base/pattern.hpp"
#include "engine/flag_reader.hpp"
#include "formats/gguf.hpp"
#include "net/hub.hpp"
#include "os/child.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/machine.hpp"

namespace tokdyno {
namespace {

// Newer builds read options from this file, and from its like in the user's own folder.
constexpr const char* kSystemIni = "/etc/llama.cpp/config.ini";

std::vector<Setting> llama_settings() {
  using enum Setting::Type;
  return {
      {"context", count, nullptr, {"-c", "--ctx-size"}},
      {"slots", count, 1, {"-np", "--parallel"}},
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
       {"mmap", "none", "mmap+mlock", "dio"}},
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

// Records which backend a program of llama.cpp runs on, and what the settings leave to the CPU.
void note_devices(const Config& config, const Help& help, LaunchPlan& plan) {
  (*plan.command.variables)["XDG_CONFIG_HOME"] = "/nonexistent";
  plan.record.kept_on_cpu = layers_on_cpu(config, read_gguf_header(config.model).layers);
  if (help.spelling({"--list-devices"}).empty()) return;
  const Output listed =
      run_captured({.words = {plan.command.words[0], "--list-devices"}, .variables = plan.command.variables});
  // A GPU's line reads like "  CUDA0: NVIDIA H100 (81559 MiB, 81000 MiB free)". The group is the backend, "CUDA".
  constexpr std::size_t kBackendGroup = 1;
  const auto gpu = Pattern(R"(^ +(?!BLAS|CPU|RPC)([A-Za-z]+)\d*: .*MiB)").find(listed.text);
  if (!gpu && !contains(listed.text, "vailable devices")) return;
  plan.record.backend = gpu ? (*gpu)[kBackendGroup] : "CPU";
  plan.record.cpu_only_build = !gpu;
}

// Plans another of llama.cpp's programs. The copy beside the server is preferred, since it is of the same build.
LaunchPlan plan_sibling(const Config& config, const std::string& name) {
  const auto server = find_program(config.binary.empty() ? "llama-server" : config.binary);
  const Path beside = server ? server->parent_path() / name : Path();
  if (!is_file(beside) && !config.binary.empty())
    refuse("there is no {} beside {}. Build it{}.", name, config.binary,
           name == "llama-bench" ? ", or use --via server" : "");
  LaunchPlan plan = plan_program(config, is_file(beside) ? beside.string() : name);
  plan.command.stop_script.clear();
  // The server's hash lets this run be matched with the server's runs of the same build.
  if (is_file(beside)) plan.record.build_files[fs::canonical(*server).filename()] = file_sha256(*server);
  return plan;
}

// Spells one setting as this build of llama-server takes it.
Strings server_flags(const Setting& setting, const json::value& value, const Config& config, const Help& help) {
  const std::string_view key = setting.key;
  if (key == "load_mode" && help.spelling({"--load-mode"}).empty()) {
    if (value == "mmap") return {};
    if (value == "none") return {"--no-mmap"};
    return {value == "mmap+mlock" ? "--mlock" : "--direct-io"};
  }
  if (key == "speculation" && value == "draft-simple" && !contains(help.line_of("--spec-type"), "draft-simple"))
    return {};
  const std::string flag = flag_for(setting, config, help);
  if (flag.empty()) return {};
  if (key != "flash_attention") return {flag, setting_text(value)};
  if (contains(help.line_of(flag), "on|off")) return {flag, value == true ? "on" : "off"};
  return value == true ? Strings{flag} : Strings{};
}

void plan_llama(const Config& config, const Path& /*scratch*/, LaunchPlan& plan) {
  const Help help(plan.command, {"--help"});
  note_devices(config, help, plan);
  Strings& words = plan.command.words;
  append(words, {"-m", config.model});
  for (const Setting& setting : llama_settings()) {
    if (const json::value* value = config.settings.if_contains(setting.key))
      append(words, server_flags(setting, *value, config, help));
  }
  for (const Strings& fixed :
       {Strings{"--fit", "off"}, {"--jinja"}, {"--no-context-shift"}, {"--metrics"}, {"--slots"}}) {
    if (!help.spelling({fixed[0]}).empty()) append(words, fixed);
  }
  append(words, config.args);
  append(words, {"--host", plan.url.host, "--port", std::string(kPortVariable)});
}

void add_bench_model(const Config& config, LaunchPlan& plan) {
  if (contains(config.model, ",")) refuse("llama-bench cannot take a model whose path holds a comma: {}", config.model);
  append(plan.command.words, {"-m", config.model});
}

// Spells one setting as this build of llama-bench takes it. The list is empty if the build has no flag for it.
Strings bench_flags(const Setting& setting, const json::value& value, const Help& help) {
  const std::string flag = setting.bench_flag;
  if (flag == "-lm" && help.spelling({flag}).empty()) {
    if (value == "dio") return {"-dio", "1"};
    return {"-mmp", value == "none" ? "0" : "1"};
  }
  if (help.spelling({flag}).empty()) return {};
  // A build that takes 0 and 1 reads "on" as off.
  if (flag == "-fa" && contains(help.line_of(flag), "on|off")) return {flag, value == true ? "on" : "off"};
  if (flag == "-fa") return {flag, value == true ? "1" : "0"};
  // A comma would make two tests of one.
  return {flag, replace_all(setting_text(value), ",", flag == "-ot" ? ";" : "/")};
}

// Translates one of the server's switches into llama-bench's flag and value. The list is empty if llama-bench has no
// such flag.
Strings bench_switch(const std::string& arg) {
  if (arg == "-nkvo" || arg == "--no-kv-offload") return {"-nkvo", "1"};
  if (arg == "--no-op-offload") return {"-nopo", "1"};
  if (arg == "--no-host") return {"--no-host", "1"};
  if (arg == "-cmoe" || arg == "--cpu-moe") return {"-ncmoe", "999"};
  return {};
}

// Deals with those of llama-server's flags that no setting's table can describe. False for any other flag.
bool read_llama_flag(const std::string& flag, FlagReader& reader, Config& config) {
  static const std::map<std::string, std::string> load_modes{
      {"--mmap", "mmap"}, {"--no-mmap", "none"}, {"--mlock", "mmap+mlock"}, {"-dio", "dio"}, {"--direct-io", "dio"}};
  // tokdyno sets these itself.
  constexpr std::array kOwnValueFlags{"--api-key-file", "--fit", "-fit", "--alias", "-a", "--log-file"};
  constexpr std::array kOwnSwitches{"--jinja", "--metrics", "--slots", "--no-context-shift"};

  if (load_modes.contains(flag)) {
    config.settings["load_mode"] = load_modes.at(flag);
  } else if (flag == "-hf" || flag == "-hfr" || flag == "--hf-repo") {
    config.model = download_model(reader.value_for(flag), false);
  } else if (std::ranges::contains(kOwnValueFlags, flag)) {
    reader.value_for(flag);
  } else {
    return std::ranges::contains(kOwnSwitches, flag);
  }
  return true;
}

bool adopt_llama(const Strings& words, Config& config) {
  if (Path(words[0]).filename() != "llama-server") return false;
  FlagReader reader(config, llama_settings(), std::span(words).subspan(1));
  reader.read_all([&](const std::string& flag) { return read_llama_flag(flag, reader, config); });
  return true;
}

}  // namespace

const Launcher kLlamaCppLauncher{.programs = {{"llama-server", "llama.cpp configs and .gguf targets"},
                                              {"llama-bench", "llama-bench's depth ladder"}},
                                 .settings = llama_settings,
                                 .pin = pin_llama,
                                 .plan = plan_llama,
                                 .adopt = adopt_llama,
                                 .variable_prefix = "LLAMA_",
                                 .library_prefixes = {"libggml", "libllama", "libmtmd"},
                                 .slots_share_context = true};

bool runs_llama_cpp_tools(const Config& config) { return config.engine == kLlamaCpp.name && config.command.empty(); }

LaunchPlan plan_plain_llama_bench(const Config& config, const std::string& program, const Strings& arguments) {
  LaunchPlan plan = plan_program(config, program);
  const Help help(plan.command, {"--help"});
  note_devices(config, help, plan);
  add_bench_model(config, plan);
  append(plan.command.words, arguments);
  plan.record.settings = {{"flash_attention", true}, {"load_mode", config.settings.at("load_mode")}};
  for (const Setting& setting : llama_settings()) {
    if (setting.key == std::string_view("load_mode") && config.settings.at("load_mode") != setting.preset)
      append(plan.command.words, bench_flags(setting, config.settings.at("load_mode"), help));
  }
  plan.command.words.emplace_back("--progress");
  return plan;
}

LaunchPlan plan_llama_perplexity(const Config& config) {
  LaunchPlan plan = plan_sibling(config, "llama-perplexity");
  const Help help(plan.command, {"--help"});
  note_devices(config, help, plan);
  append(plan.command.words, {"-m", config.model});
  for (const Setting& setting : llama_settings()) {
    const json::value* value = config.settings.if_contains(setting.key);
    if (value != nullptr && setting.bench_flag != nullptr)
      append(plan.command.words, server_flags(setting, *value, config, help));
  }
  for (const Strings& fixed : {Strings{"--fit", "off"}, {"--no-escape"}}) {
    if (!help.spelling({fixed[0]}).empty()) append(plan.command.words, fixed);
  }
  // The config's arguments may change the output, as a LoRA or RoPE scaling does. Those that only the server takes are
  // left out.
  bool takes_last_flag = false;
  for (const std::string& arg : config.args) {
    const bool is_a_flag = arg.starts_with('-') && !to_number(arg);
    if (is_a_flag) takes_last_flag = !help.spelling({arg}).empty();
    if (takes_last_flag) plan.command.words.push_back(arg);
  }
  return plan;
}

LaunchPlan plan_llama_bench(const Config& config) {
  LaunchPlan plan = plan_sibling(config, "llama-bench");
  const Help help(plan.command, {"--help"});
  note_devices(config, help, plan);

  Strings& words = plan.command.words;
  Strings& untranslated = plan.record.untranslated;
  add_bench_model(config, plan);
  for (const std::string& arg : config.args) {
    append(words, bench_switch(arg));
    if (arg.starts_with('-') && !to_number(arg) && bench_switch(arg).empty())
      untranslated.push_back(arg.substr(0, arg.find('=')));
  }
  for (const Setting& setting : llama_settings()) {
    const json::value* value = config.settings.if_contains(setting.key);
    if (value == nullptr || setting.bench_flag == nullptr || std::ranges::count(words, setting.bench_flag) > 0)
      continue;
    const Strings flags = bench_flags(setting, *value, help);
    append(words, flags);
    if (flags.empty() && *value != setting.preset) untranslated.emplace_back(setting.key);
  }
  if (config.settings.at("batch_threads") != config.settings.at("threads")) untranslated.emplace_back("batch_threads");
  if (config.settings.contains("speculation")) untranslated.emplace_back("speculation");
  return plan;
}

}  // namespace tokdyno
