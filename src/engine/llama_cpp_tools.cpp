#include "engine/llama_cpp_tools.hpp"

#include <array>

#include "formats/gguf.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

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

void add_bench_model(const Config& config, LaunchPlan& plan) {
  if (contains(config.model, ",")) refuse("llama-bench cannot take a model whose path holds a comma: {}", config.model);
  append(plan.command.words, {"-m", config.model});
}

// Spells one setting as this build of llama-bench takes it. The list is empty if the build has no flag for it.
Strings bench_flags(const Setting& setting, const json::value& value, const Help& help) {
  const std::string flag = setting.bench_flag;
  if (flag == "-lm" && !help.has(flag)) {
    if (value == "dio") return {"-dio", "1"};
    return {"-mmp", value == "none" || value == "mlock" ? "0" : "1"};
  }
  if (!help.has(flag)) return {};
  // A build that takes 0 and 1 reads "on" as off.
  if (flag == "-fa" && contains(help.line_of(flag), "on|off")) return {flag, value == true ? "on" : "off"};
  if (flag == "-fa") return {flag, value == true ? "1" : "0"};
  // A comma would make two tests of one, except in ik_llama.cpp's -ot.
  if (flag == "-ot" && help.has("-gp")) return {flag, setting_text(value)};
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

bool is_a_flag(const std::string& arg) { return arg.starts_with('-') && !to_number(arg); }

// ik_llama.cpp's llama-bench takes most of its server's own flags, such as -mla 3 and -rtr, but wants a 1 after a
// switch.
Strings ik_bench_flags(const std::string& flag, const std::string& value, const Help& help) {
  constexpr std::array kFlagsOfTheTest{"-n", "--n-predict", "-p", "-r", "-o", "-v", "--verbose", "--no-warmup"};
  if (!help.has(flag) || std::ranges::contains(kFlagsOfTheTest, flag)) return {};
  if (!value.empty()) return {flag, value};
  return contains(help.line_of(flag), "<0|1>") ? Strings{flag, "1"} : Strings{flag};
}

}  // namespace

LaunchPlan plan_plain_llama_bench(const Config& config, const std::string& program, const Strings& arguments) {
  LaunchPlan plan = plan_program(config, program);
  const Help help(plan.command, {"--help"});
  note_llama_devices(config, help, "/", plan);
  add_bench_model(config, plan);
  append(plan.command.words, arguments);
  plan.record.settings = {{"flash_attention", true}, {"load_mode", config.settings.at("load_mode")}};
  for (const Setting& setting : llama_settings()) {
    if (setting.key == std::string_view("load_mode") && config.settings.at("load_mode") != setting.preset)
      append(plan.command.words, bench_flags(setting, config.settings.at("load_mode"), help));
  }
  append(plan.command.words, progress_flags(abilities_of_llama_bench(plan.command)));
  return plan;
}

LaunchPlan plan_llama_perplexity(const Config& config) {
  LaunchPlan plan = plan_sibling(config, "llama-perplexity");
  const Help help(plan.command, {"--help"});
  note_llama_devices(config, help, ",", plan);
  append(plan.command.words, {"-m", config.model});
  for (const Setting& setting : llama_settings()) {
    const json::value* value = config.settings.if_contains(setting.key);
    if (value != nullptr && setting.bench_flag != nullptr)
      append(plan.command.words, llama_server_flags(setting, *value, config, help));
  }
  append(plan.command.words, flags_to_stop_fitting(help));
  if (help.has("--no-escape")) plan.command.words.emplace_back("--no-escape");
  // The config's arguments may change the output, as a LoRA or RoPE scaling does. Those that only the server takes are
  // left out.
  bool takes_last_flag = false;
  for (const std::string& arg : config.args) {
    if (is_a_flag(arg)) takes_last_flag = help.has(arg);
    if (takes_last_flag) plan.command.words.push_back(arg);
  }
  return plan;
}

LaunchPlan plan_llama_bench(const Config& config) {
  LaunchPlan plan = plan_sibling(config, "llama-bench");
  const Help help(plan.command, {"--help"});
  note_llama_devices(config, help, "/", plan);

  Strings& words = plan.command.words;
  Strings& untranslated = plan.record.untranslated;
  add_bench_model(config, plan);
  for (std::size_t i = 0; i < config.args.size(); ++i) {
    const std::string& arg = config.args[i];
    if (!is_a_flag(arg)) continue;
    const bool has_a_value = i + 1 < config.args.size() && !is_a_flag(config.args[i + 1]);
    Strings flags = bench_switch(arg);
    if (flags.empty() && help.has("-gp")) flags = ik_bench_flags(arg, has_a_value ? config.args[i + 1] : "", help);
    append(words, flags);
    if (flags.empty()) untranslated.push_back(arg.substr(0, arg.find('=')));
  }
  for (const Setting& setting : llama_settings()) {
    const json::value* value = config.settings.if_contains(setting.key);
    if (value == nullptr || setting.bench_flag == nullptr || std::ranges::count(words, setting.bench_flag) > 0)
      continue;
    const Strings flags = bench_flags(setting, *value, help);
    append(words, flags);
    if (flags.empty() && *value != setting.preset && *value != 0) untranslated.emplace_back(setting.key);
  }
  if (config.settings.at("batch_threads") != config.settings.at("threads")) untranslated.emplace_back("batch_threads");
  if (config.settings.contains("speculation")) untranslated.emplace_back("speculation");
  return plan;
}

BenchAbilities abilities_of_llama_bench(const Command& command) {
  const Help help({.words = {command.words.front()}, .variables = command.variables}, {"--help"});
  return {.has_depths = help.has("-d"),
          .generates_after_a_prompt = help.has("-gp"),
          .has_pauses = help.has("--delay"),
          .shows_progress = help.has("--progress"),
          .writes_json_lines = contains(help.line_of("-o"), "jsonl")};
}

// A build with no --progress can at least print each test's result as soon as it ends.
Strings progress_flags(const BenchAbilities& abilities) {
  return abilities.shows_progress ? Strings{"--progress"} : Strings{"-oe", "csv"};
}

}  // namespace tokdyno
