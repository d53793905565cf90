#include "record/redact.hpp"

#include <array>
#include <ranges>

#include "base/hash.hpp"
#include "base/keys.hpp"
#include "base/pattern.hpp"
#include "os/files.hpp"
#include "record/command_words.hpp"
#include "record/harmless.hpp"
#include "record/mounts.hpp"
#include "record/scrub.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kRestIsPrivate = " (the rest is in the run's private folder)";
// What to do about an error depends on this word, so it is kept.
constexpr std::string_view kRestIsAboutContext = " (the rest is about the context, and is in the run's private folder)";
constexpr std::string_view kPrivateLog = "See private/engine.log in the run's folder.";

// Other tools' fields that describe hardware or a model in words.
constexpr std::array kDescriptionLabels{"cpu_info", "gpu_info", "model_type"};
// Labels whose value names a model, beside those that names_a_model() knows.
constexpr std::array kModelNameLabels{"model_filename", "tokenizer_id", "--alias"};

// Whether a text holds nothing but variables, our own marks and ports, as "${WORKER}:50052" does.
bool is_only_variables(std::string_view text) {
  static const Pattern form(R"(\A(?:\$\{\w+\}|<key>|<private>)(?:[:,/]?\$\{\w+\}|:\d{1,5})*\z)");
  return form.find(text).has_value();
}

// Whether a text is a loopback or wildcard address, such as "0.0.0.0" or "http://localhost:${PORT}/v1".
bool is_this_machine(std::string_view text) {
  static const Pattern form(
      R"(\A(?:http://)?(?:127\.0\.0\.1|0\.0\.0\.0|localhost|\[?::1?\]?)(?::(?:\d+|\$\{PORT\}))?(?:/v1)?/?\z)");
  return form.find(text).has_value();
}

bool is_a_switch(const std::string& text) { return text.size() < 2 || text == "true" || text == "false"; }

bool is_of_a_harmless_kind(const std::string& text, const std::string& label) {
  static const Pattern image_digest(R"(@sha256:[0-9a-f]{64}\z)");
  if (names_a_place_or_person(label) || may_be_a_code(text, label)) return false;
  if (label.contains("commit") || label.contains("version") || label.contains("revision"))
    return is_harmless_version(text);
  const bool is_a_flag = is_flag(text) && is_option_name(text) && text.find_first_of(" /") == std::string::npos;
  return is_a_flag || is_harmless_value(image_digest.replace(text, ""));
}

}  // namespace

std::string published_name(const std::string& path_or_name) {
  // Matches a folder of Hugging Face's cache, ".../models--OWNER--NAME/snapshots/REVISION", and captures OWNER and
  // NAME.
  static const Pattern snapshot(R"(models--([^/\\]+?)--([^/\\]+)[/\\]snapshots[/\\]\w+[/\\]?\z)");
  // Matches "OWNER/NAME" or "hf.co/OWNER/NAME".
  static const Pattern hub_name(R"(\A(?:(?:hf|huggingface)\.co/)?\w[\w-]*/[^/\\]+\z)");
  if (const auto parts = snapshot.find(path_or_name)) {
    const std::string& owner = (*parts)[1];
    const std::string& model = (*parts)[2];
    return scrub_name(owner + "/" + model);
  }
  const bool is_local = path_or_name.ends_with(".gguf") || is_file(path_or_name) || is_folder(path_or_name);
  if (!is_local && hub_name.find(path_or_name)) return scrub_name(path_or_name);

  std::string_view name = path_or_name;
  if (name.contains("://")) name = name.substr(0, name.find('?'));
  name = name.substr(0, name.find_last_not_of("/\\") + 1);
  const auto slash = name.find_last_of("/\\");
  if (slash == std::string_view::npos) return scrub_name(std::string(name));
  // A home folder's last part is its owner's name.
  const std::string_view folder = name.substr(0, slash);
  if (folder == "/home" || folder.ends_with("Users")) return "<name>";
  return scrub_name(std::string(name.substr(slash + 1)));
}

std::string published_version(const std::string& version) {
  return is_harmless_version(version) ? version : "unknown-" + short_hash(version);
}

void Redactor::learn(const Config& config) {
  written_.append_range(config.written);
  variables_.insert_range(config.variables);
  remember_keys_in(config.command);
  remember_keys_in(config.args);
  remember_keys_in(encode(config.env), "");
}

void Redactor::allow_name(const std::string& path_or_name) { names_.insert(published_name(path_or_name)); }

std::string Redactor::as_written(const std::string& text, const std::string& label) const {
  for (const WrittenText& known : written_) {
    // A launch puts a number in the place of ${PORT}.
    const std::string_view before_port = std::string_view(known.meant).substr(0, known.meant.find(kPortVariable));
    const bool same_but_for_port =
        before_port != known.meant && before_port.size() >= 4 && text.starts_with(before_port);
    // The same "1" may stand elsewhere for a reason of its own.
    if ((text == known.meant || same_but_for_port) && (known.label == label || text.size() > 4)) return known.written;
  }
  return text;
}

MaybeText Redactor::name_in(const std::string& text, const std::string& label) const {
  static const Pattern weights(R"((?i)\.(gguf|safetensors)\z)");
  static const Pattern folder_in_a_variable(R"(\A\$\{\w+\}/)");
  static const Pattern more_than_a_name(R"([=\n]|[:,]/| -)");
  if (std::ranges::contains(kDescriptionLabels, label)) return scrub_name(text);
  if (more_than_a_name.find(text)) return std::nullopt;
  const std::string name = published_name(text);
  const bool is_a_model = names_a_model(label) || std::ranges::contains(kModelNameLabels, label) || weights.find(text);
  if (!is_a_model && !names_.contains(name)) return std::nullopt;
  const auto folder = folder_in_a_variable.find(text);
  return folder && folder->front() + name == text ? text : name;
}

MaybeText Redactor::in_parts(const std::string& text, const std::string& label) const {
  const bool is_a_mount = label == "-v" || label == "--volume" || label == "--mount";
  const char separator = label == "--mount" ? ',' : ':';
  if (is_a_mount && text.contains(separator)) {
    Strings parts;
    for (const auto part : split(text, separator)) parts.push_back(value(std::string(part), label));
    return join(parts, {&separator, 1});
  }
  if (const auto assignment = split_assignment(text, label))
    return assignment->name + "=" + value(assignment->value, assignment->name);
  const auto parsed = text.starts_with('{') ? try_parse_json(text) : std::nullopt;
  if (parsed) {
    const json::value cleaned = fields(*parsed);
    return cleaned == *parsed ? text : dump(cleaned);
  }
  const bool is_a_shell_line = (label == "-c" || label == "-lc") && text.contains(' ');
  if (is_a_shell_line) return join(words(std::ranges::to<Strings>(words_of(text))), " ");
  return std::nullopt;
}

std::string Redactor::value(const std::string& text, const std::string& label) const {
  std::string written = without_keys(as_written(text, label));
  if (is_only_variables(written) || is_this_machine(written) || is_a_switch(written)) return written;
  if (names_a_key(label)) return std::string(kHiddenKey);
  if (MaybeText parts = in_parts(written, label)) return std::move(*parts);
  if (MaybeText name = name_in(written, label)) return std::move(*name);
  return is_of_a_harmless_kind(written, label) ? written : std::string(kPrivateText);
}

Strings Redactor::words(const Strings& command) const {
  Strings published;
  for (const auto& [word, label] : std::views::zip(command, labels_of(command)))
    published.push_back(value(word, label));
  return published;
}

json::value Redactor::fields(const json::value& given, const std::string& label) const {
  const bool label_is_private = names_a_key(label) || names_a_place_or_person(label);
  if (given.is_string()) return encode(value(plain_text(given), label));
  if (given.is_array()) {
    json::array items;
    for (const json::value& item : given.get_array()) items.push_back(fields(item, label));
    return items;
  }
  if (given.is_object()) {
    json::object published;
    for (const auto& field : given.get_object()) {
      const std::string name = field.key();
      const bool is_harmless = is_option_name(name) || is_harmless_value(name);
      const std::string shown = is_harmless ? name : fmt::format("{}{}", kPrivateText, published.size());
      // In {"user": {"id": 42}}, the outer name makes the number private.
      published[shown] = fields(field.value(), label_is_private ? label : name);
    }
    return published;
  }
  if (!given.is_number()) return given;
  const std::string digits = dump(given);
  const bool identifies = !is_a_switch(digits) && (label_is_private || may_be_a_code(digits, label));
  return identifies ? encode(std::string(kPrivateText)) : given;
}

std::string Redactor::message(const std::string& text) const {
  std::string whole = without_keys(text);
  for (const auto& [name, held] : variables_) {
    if (held.size() > 4) whole = replace_all(std::move(whole), held, fmt::format("${{{}}}", name));
  }
  // Our own remarks are blanked out, so that a message which was cleaned before passes unchanged.
  std::string judged = whole;
  for (const std::string_view ours : {kRestIsPrivate, kRestIsAboutContext, kPrivateLog})
    judged = replace_all(std::move(judged), ours, std::string(ours.size(), ' '));
  std::size_t kept = 0;
  while (kept < judged.size()) {
    const std::size_t end = std::min({judged.find(": ", kept + 1), judged.find(". ", kept + 1), judged.size()});
    if (!is_harmless_clause(std::string_view(judged).substr(kept, end - kept))) break;
    kept = end;
  }
  if (kept == judged.size()) return whole;
  const bool about_context = lower(whole.substr(kept)).contains("context");
  const std::string_view remark = about_context ? kRestIsAboutContext : kRestIsPrivate;
  return std::string(trim(whole.substr(0, kept) + std::string(remark)));
}

}  // namespace tokdyno
