#include "command/flags.hpp"

#include "engine/engine_kind.hpp"
#include "figures/request.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

std::string read_key(const std::string& file) {
  std::string key(trim(file.empty() ? env("TOKDYNO_API_KEY").value_or("") : read_utf8(file, 64 << 10)));
  if (!file.empty() && key.empty()) refuse("{} holds no key", file);
  if (printable(key) != key) refuse("the API key must be one line of plain text");
  return key;
}

json::object read_extra_body(const std::string& text) {
  if (text.empty()) return {};
  const json::value extra = parse_json(text, "--extra-body");
  if (!extra.is_object()) refuse(R"(--extra-body must be a JSON object, such as '{{"seed": 1}}')");
  for (const char* path : {"messages", "prompt", "model", "stream", "n", "max_tokens", "max_completion_tokens",
                           "n_predict", "options.num_predict"}) {
    if (!at(extra, path).is_null())
      refuse("--extra-body must not set '{}', which the measurement depends on. See --model and --max-tokens.", path);
  }
  return extra.get_object();
}

}  // namespace

CLI::Validator one_of(const Strings& choices) {
  return {[choices](const std::string& text) {
            if (std::ranges::count(choices, text) > 0) return std::string();
            const std::string hint = suggestion(text, choices);
            return fmt::format("'{}' is not one of {}{}{}", excerpt(text), join(choices, ", "), hint.empty() ? "" : ".",
                               hint);
          },
          "{" + join(choices, ",") + "}"};
}

Strings choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const auto start = type.find('{');
  if (start == std::string::npos) return {};
  const auto words = split(std::string_view(type).substr(start + 1, type.size() - start - 2), ',');
  return {words.begin(), words.end()};
}

CLI::Validator between(double least, double most) {
  return {[=](const std::string& text) {
            const Figure number = to_number(text);
            // A leading zero would be read as octal.
            const bool plain = text.size() < 2 || text[0] != '0' || text[1] == '.';
            return number >= least && number <= most && plain
                       ? ""
                       : fmt::format("'{}' is not a number from {:g} to {:.0f}", text, least, most);
          },
          ""};
}

CLI::Validator tokens_between(double least, double most) {
  return {[check = between(least, most)](std::string& text) {
            const Figure thousands =
                lower(text).ends_with('k') ? to_number(text.substr(0, text.size() - 1)) : std::nullopt;
            if (thousands) text = fmt::format("{:.12g}", *thousands * 1024);
            return check(text);
          },
          ""};
}

void LabFlags::add_to(CLI::App& app) {
  app.add_option("--lab", lab, "The lab folder")->type_name("DIR");
  app.add_flag("--json", json, "Print JSON");
}

void MeasureFlags::add_to(CLI::App& app) {
  LabFlags::add_to(app);
  app.add_option("--engine", options.engine, "The engine, in place of detection")->type_name("NAME");
  app.add_option("--max-tokens", options.max_tokens, "The longest answer")
      ->type_name("N")
      ->transform(tokens_between(1, 1e6));
  app.add_option("--warmup", options.warmup, "Warm-up rounds")->type_name("N")->check(between(0, 100));
  app.add_option("--timeout", timeout_s_, "How long the server may be silent (300)")
      ->type_name("SECONDS")
      ->check(between(0.1, 1e6));
  app.add_option("--max-time", max_time_s_, "Stop after this long, and keep what is done")
      ->type_name("SECONDS")
      ->check(between(0.1, 1e8));
  app.add_option("--api-key-file", key_file_, "The key to send, in place of TOKDYNO_API_KEY")->type_name("FILE");
  app.add_option("--extra-body", extra_body_, "Fields to add to every request; null removes one")->type_name("JSON");
}

void MeasureFlags::add_with_target(CLI::App& app) {
  add_target(app);
  add_choices(app);
  add_to(app);
}

void MeasureFlags::add_choices(CLI::App& app) {
  app.add_option("--model", options.model, "The model, where the server has several; or a,b or all")->type_name("NAME");
  add_set(app);
}

void MeasureFlags::add_set(CLI::App& app) {
  app.add_option("--set", options.sweep, "Overrides a setting; several values make a sweep")
      ->type_name("KEY=A,B")
      ->allow_extra_args(false);
}

void MeasureFlags::add_target(CLI::App& app) {
  app.add_option("target", target, "A URL, a config (.toml) or a model (.gguf); by default, the engine running here")
      ->type_name("");
}

Options MeasureFlags::settle() {
  options.lab = lab;
  options.timeout = from_seconds(timeout_s_);
  options.key = read_key(key_file_);
  options.extra_body = read_extra_body(extra_body_);
  if (!options.engine.empty()) engine_kind(options.engine);
  if (options.max_tokens && *options.max_tokens < kLongEnough)
    say(fmt::format("Answers of under {} tokens are too short to time, so this run will have no sound speed.",
                    kLongEnough));
  if (max_time_s_) interrupt_at(now() + from_seconds(*max_time_s_));
  return options;
}

}  // namespace tokdyno
