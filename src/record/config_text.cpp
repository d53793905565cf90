#include "record/config_text.hpp"

#include <ranges>

#include "os/files.hpp"
#include "os/system.hpp"
#include "record/command_words.hpp"
#include "record/harmless.hpp"
#include "record/redact.hpp"
#include "record/scrub.hpp"

namespace tokdyno {
namespace {

std::string as_variable(const std::string& name, const std::string& value) {
  return "${" + remember_variable(name, value) + "}";
}

bool is_a_local_path(const std::string& text, const std::string& label) {
  return (is_file(text) && text.find_first_of("./") != std::string::npos) ||
         (is_folder(text) && (text.contains('/') || label == "model"));
}

std::string publishable_path(const std::string& given, const std::string& label) {
  Path path = fs::absolute(given).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  const std::string name = path.filename();
  // Of a folder, only a model's name is published.
  const bool named = is_file(path) || label == "model" || is_file(path / "config.json");
  if (!named || scrub_name(name) != name || path == home_folder()) return as_variable("LOCAL_PATH", path);
  return as_variable(find_program(path) ? "ENGINE_DIR" : "MODELS", path.parent_path()) + "/" + name;
}

}  // namespace

std::string publishable_text(const std::string& given, const std::string& label) {
  const bool harmless = Redactor().value(given, label) == given;
  if (names_a_key(label)) return harmless ? given : as_variable("API_KEY", given);
  if (is_a_local_path(given, label)) return publishable_path(given, label);
  if (const auto assignment = split_assignment(given, label); assignment && label != "--mount")
    return assignment->name + "=" + publishable_text(assignment->value, assignment->name);
  return harmless ? given : as_variable("LOCAL", given);
}

Strings publishable_words(const Strings& command) {
  Strings published;
  for (const auto& [word, label] : std::views::zip(command, labels_of(command)))
    published.push_back(publishable_text(word, label));
  return published;
}

json::value publishable_setting(const json::value& given, const std::string& key) {
  return given.is_string() ? encode(publishable_text(plain_text(given), key)) : given;
}

}  // namespace tokdyno
