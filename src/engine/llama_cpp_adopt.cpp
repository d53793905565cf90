#include "engine/llama_cpp_adopt.hpp"

#include <array>
#include <set>

#include "engine/flag_reader.hpp"
#include "engine/llama_cpp_launch.hpp"
#include "formats/gguf.hpp"
#include "net/hub.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

// Reads one of the flags that older builds have in place of --load-mode. Two of them may add up to one mode.
bool read_old_load_flag(const std::string& flag, Config& config) {
  static const std::map<std::string, std::string> modes{{"--mmap", "mmap"}, {"--no-mmap", "none"},
                                                        {"-nmm", "none"},   {"--mlock", "mmap+mlock"},
                                                        {"-dio", "dio"},    {"--direct-io", "dio"}};
  if (!modes.contains(flag)) return false;
  const std::set<std::string_view> both{modes.at(flag), text_at(config.settings, "load_mode")};
  const bool locks_without_mapping = both.contains("none") && both.contains("mmap+mlock");
  config.settings["load_mode"] = locks_without_mapping ? "mlock" : modes.at(flag);
  return true;
}

// Reads a flag that steers how the engine fits a model into memory. A trial launch gets it, and the config the result.
bool read_fitting_flag(const std::string& flag, FlagReader& reader, Config& config) {
  constexpr std::array kValueFlags{"-fitt", "--fit-target", "-fitc", "--fit-ctx", "--fit-margin"};
  if (std::ranges::contains(kValueFlags, flag)) {
    append(config.trial_args, {flag, reader.value_for(flag)});
    return true;
  }
  if (flag != "--fit" && flag != "-fit") return false;
  append(config.trial_args, {"--fit", reader.read_switch(flag) == false ? "off" : "on"});
  return true;
}

// Deals with those of llama-server's flags that no setting's table can describe. False for any other flag.
bool read_llama_flag(const std::string& flag, FlagReader& reader, Config& config) {
  // tokdyno sets these itself.
  constexpr std::array kOwnValueFlags{"--api-key-file", "--alias", "-a", "--log-file", "--api-prefix"};
  constexpr std::array kOwnSwitches{"--jinja", "--metrics", "--slots", "--no-context-shift", "--log-disable"};

  if (read_old_load_flag(flag, config) || read_fitting_flag(flag, reader, config)) return true;
  if (flag == "-hf" || flag == "-hfr" || flag == "--hf-repo") {
    config.model = download_model(reader.value_for(flag), false);
  } else if (flag == "-ot" || flag == "--override-tensor") {
    // Each one adds to those before it.
    const std::string earlier(text_at(config.settings, "override_tensor"));
    config.settings["override_tensor"] = earlier + (earlier.empty() ? "" : ",") + reader.value_for(flag);
  } else if (flag == "-cram" || flag == "--cache-ram") {
    constexpr std::int64_t kNoLimitMib = 1 << 30;
    const std::string size = reader.value_for(flag);
    config.settings["cache_ram"] =
        size == "-1" ? json::value(kNoLimitMib) : try_parse_json(size).value_or(encode(size));
  } else if (std::ranges::contains(kOwnValueFlags, flag)) {
    reader.value_for(flag);
  } else {
    return std::ranges::contains(kOwnSwitches, flag);
  }
  return true;
}

// Tells the kind of speculation from the draft model's file, as llama.cpp does.
const char* speculation_for(const Path& draft) {
  const GgufHeader header = read_gguf_header(draft);
  if (header.architecture == "dflash") return "draft-dflash";
  if (header.architecture == "eagle3") return "draft-eagle3";
  return header.predicts_several_tokens ? "draft-mtp" : "draft-simple";
}

// Pins a setting at the default that the build's help gives for it.
void take_the_builds_default(const char* key, const Help& help, Config& config) {
  const std::vector<Setting> settings = llama_settings();
  const Setting& setting = *std::ranges::find(settings, std::string_view(key), &Setting::key);
  const Figure value = help.default_of(help.spelling(setting.flags));
  if (value)
    preset(config, key, setting.type == Setting::count ? json::value(std::llround(*value)) : json::value(*value));
}

void suggest_speculation(const Help& help, bool is_a_command, Config& config) {
  const std::string draft(text_at(config.settings, "draft_model"));
  // Builds differ in whether an ordinary draft model is used with no --spec-type, so a command's trial decides that.
  const std::string_view kind = is_file(draft) ? speculation_for(draft) : "draft-simple";
  if (is_file(draft) && (!is_a_command || kind != "draft-simple"))
    preset(config, "speculation", encode(std::string(kind)));
  if (!config.settings.contains("speculation") && draft.empty()) return;
  take_the_builds_default("draft_max", help, config);
  if (!draft.empty()) take_the_builds_default("draft_p_min", help, config);
  // The presets would give the draft model the main model's number of layers.
  if (!draft.empty() && at(config.settings, "gpu_layers") != 0) preset(config, "draft_gpu_layers", "all");
}

// The server gives a slot no more context than the model was trained for, unless a flag stretches that.
void cap_the_context(Config& config) {
  const auto stretches_it = [](const std::string& arg) {
    return contains(arg, "rope") || contains(arg, "yarn") || arg == "--override-kv";
  };
  const Count context = integer_at(config.settings, "context");
  if (!context || !is_file(config.model) || std::ranges::any_of(config.args, stretches_it)) return;
  const Count trained = read_gguf_header(config.model).trained_context;
  const std::int64_t slots = integer_at(config.settings, "slots").value_or(1);
  if (trained && slots > 0 && *context / slots > *trained) config.settings["context"] = *trained * slots;
}

// ik_llama.cpp has a syntax and defaults of its own for speculation, so a command's flags stay as they were typed.
void keep_speculation_as_typed(Config& config) {
  for (const auto& [key, flag] : {std::pair{"draft_model", "-md"}, {"speculation", "--spec-type"}}) {
    if (config.settings.contains(key)) append(config.args, {flag, plain_text(config.settings.at(key))});
    config.settings.erase(key);
  }
}

// ik_llama.cpp's --fit is a bare switch, and is off by default.
void spell_fitting_for_ik(bool is_a_command, Config& config) {
  Strings& args = config.trial_args;
  const auto fit = std::ranges::find(args, "--fit");
  const bool wants_fitting = !is_a_command || (fit != args.end() && *(fit + 1) == "on");
  if (fit != args.end()) args.erase(fit, fit + 2);
  if (wants_fitting) args.emplace_back("--fit");
}

}  // namespace

bool adopt_llama_command(const Strings& words, Config& config) {
  if (Path(words[0]).filename() != "llama-server") return false;
  FlagReader reader(config, llama_settings(), std::span(words).subspan(1));
  reader.read_all([&](const std::string& flag) {
    const bool repeats_speculation = flag == "--spec-type" && config.settings.contains("speculation");
    if (repeats_speculation) config.args.append_range(Strings{flag, reader.value_for(flag)});
    return repeats_speculation || read_llama_flag(flag, reader, config);
  });
  // A context of 0 asks for all that the model was trained for.
  if (at(config.settings, "context") == 0) {
    config.settings.erase("context");
    append(config.trial_args, {"-c", "0"});
  }
  return true;
}

void suggest_llama_settings(Config& config, bool is_a_command) {
  const auto program = bare_program_of(config);
  if (!program) return;
  const Help help(*program, {"--help"});
  if (is_ik_server(help)) {
    keep_speculation_as_typed(config);
    if (!help.has("-ngl")) config.settings["gpu_layers"] = 0;  // a build for the CPU ignores that flag
    if (help.has("--fit")) spell_fitting_for_ik(is_a_command, config);
  }
  suggest_speculation(help, is_a_command, config);
  if (is_a_command) {
    cap_the_context(config);
    take_the_builds_default("cache_ram", help, config);
  } else if (contains(help.line_of("--load-mode"), "default: auto")) {
    // An integrated GPU cannot use a mapped file, and "auto" knows that.
    preset(config, "load_mode", "auto");
  }
}

}  // namespace tokdyno
