#include "workflow/adopt_command.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "engine/launch.hpp"
#include "workflow/hub.hpp"

namespace tokdyno {
namespace {

// tokdyno sets these itself, on a private port with no key.
constexpr std::array kOwnValueFlags{"--host", "--port",  "--api-key", "--api-key-file", "--fit",
                                    "-fit",   "--alias", "-a",        "--log-file"};
constexpr std::array kOwnSwitches{"--jinja", "--metrics", "--slots", "--no-context-shift",
                                  "--enable-prompt-tokens-details"};

class FlagReader {
 public:
  FlagReader(Config& config, const Launcher& launcher, std::span<const std::string> words)
      : config_(config), table_(launcher.settings()) {
    for (const std::string& word : words) {
      const auto equals = word.starts_with("--") ? word.find('=') : std::string::npos;
      words_.push_back(word.substr(0, equals));
      if (equals != std::string::npos) words_.push_back(word.substr(equals + 1));
    }
  }

  void read_all() {
    while (next_ < words_.size()) {
      const std::string flag = words_[next_++];
      const auto setting =
          std::ranges::find_if(table_, [&](const Setting& known) { return std::ranges::count(known.flags, flag) > 0; });
      if (setting != table_.end()) {
        read_setting(*setting, flag);
      } else if (flag == "-m" || flag == "--model") {
        config_.model = value_for(flag);
      } else if (flag == "-hf" || flag == "-hfr" || flag == "--hf-repo") {
        config_.model = download_model(value_for(flag), false);
      } else if (next_ == 1 && !flag.starts_with('-')) {
        config_.model = flag;
      } else if (std::ranges::count(kOwnValueFlags, flag) > 0) {
        value_for(flag);
      } else if (std::ranges::count(kOwnSwitches, flag) == 0) {
        config_.args.push_back(flag);
      }
    }
  }

 private:
  std::string value_for(const std::string& flag) {
    if (next_ == words_.size()) refuse("{} in the command needs a value", flag);
    return words_[next_++];
  }

  void read_setting(const Setting& setting, const std::string& flag) {
    json::value& value = config_.settings[setting.key];
    if (std::string_view(setting.key) == "load_mode" && flag != "--load-mode" && flag != "-lm") {
      value = flag == "--mmap" ? "mmap" : flag == "--no-mmap" ? "none" : flag == "--mlock" ? "mmap+mlock" : "dio";
    } else if (setting.type == Setting::flag) {
      const bool has_value = next_ < words_.size() && !words_[next_].starts_with('-');
      const std::string given = has_value ? value_for(flag) : "on";
      value = !flag.starts_with("--no-") && given != "off" && given != "0" && given != "false";
    } else if (const std::string given = value_for(flag);
               setting.type == Setting::text || setting.type == Setting::file) {
      value = given;
    } else if (given == "auto" || given == "all" || to_integer(given).value_or(0) < 0) {
      value = setting.type == Setting::layers ? json::value("all") : nullptr;  // the engine's own choice, which we pin
    } else {
      value = to_integer(given)  ? encode(to_integer(given))
              : to_number(given) ? encode(to_number(given))
                                 : encode(given);
    }
    if (value.is_null() || (std::string_view(setting.key) == "context" && value == 0))
      config_.settings.erase(setting.key);
  }

  Config& config_;
  std::vector<Setting> table_;
  Strings words_;
  std::size_t next_ = 0;
};

// The port on this machine that a command names.
std::string url_in(const Strings& words) {
  const auto port =
      Pattern(R"((?:^| )(?:(?:-p|--publish)[ =](?:[\d.]+:)?(\d+):\d+|--port[ =](\d+)))").find(join(words, " "));
  return port ? "http://127.0.0.1:" + (*port)[1] + (*port)[2] : "";
}

}  // namespace

Config config_from_command(Strings words) {
  Config config;
  if (words.front() == "env") words.erase(words.begin());
  while (!words.empty()) {
    const auto assignment = Pattern(R"(\A([A-Za-z_]\w*)=(.*)\z)").find(words.front());
    if (!assignment) break;
    config.env[(*assignment)[1]] = (*assignment)[2];
    words.erase(words.begin());
  }
  if (words.empty()) refuse("give the launch command after --");
  const std::string program = Path(words[0]).filename();
  const std::string verb = words.size() > 1 ? words[1] : "";
  if (program == "llama-server" || (program == "vllm" && verb == "serve")) {
    config.engine = program == "vllm" ? "vllm" : "llama.cpp";
    FlagReader(config, *engine_kind(config.engine).launcher, std::span(words).subspan(program == "vllm" ? 2 : 1))
        .read_all();
    if (config.model.empty()) refuse("the command names no model");
  } else if (program == "ollama") {
    if (verb != "run" || words.size() < 3) refuse("name Ollama's model: tokdyno init -- ollama run MODEL");
    config.engine = "ollama";
    config.model = words[2];
    for (const Setting& setting : kOllamaLauncher.settings()) {
      if (const auto variable = config.env.extract(setting.flags.back())) {
        FlagReader(config, kOllamaLauncher, Strings{variable.key(), variable.mapped()}).read_all();
      }
    }
  } else {
    config.engine = "custom";
    config.url = url_in(words);
    config.command = std::move(words);
    return config;
  }
  if (contains(words[0], "/")) config.binary = words[0];
  return config;
}

}  // namespace tokdyno
