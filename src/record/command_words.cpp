#include "record/command_words.hpp"

#include <ranges>

#include "base/keys.hpp"
#include "base/text.hpp"
#include "record/harmless.hpp"

namespace tokdyno {

bool is_flag(const std::string& word) { return word.size() > 1 && word[0] == '-' && !to_number(word); }

Strings labels_of(const Strings& command) {
  Strings labels;
  std::string flag;      // the word before, where that was a flag that has no value yet
  std::string key_flag;  // the flag of the word before, where that was a key
  for (const std::string& word : command) {
    // A key may begin with a dash, and a flag may take several.
    const bool is_first_key = names_a_key(flag) && !word.starts_with("--");
    const bool is_further_key = !key_flag.empty() && !is_flag(word) && word.find_first_of("/.") == std::string::npos &&
                                !is_harmless_value(word);
    if (is_first_key) key_flag = flag;
    if (!is_first_key && !is_further_key) key_flag.clear();
    const bool is_a_flag = is_flag(word) && key_flag.empty();
    if (is_a_flag) flag.clear();
    labels.push_back(key_flag.empty() ? flag : key_flag);
    flag = is_a_flag && !word.contains('=') ? word : "";
  }
  return labels;
}

std::optional<Assignment> split_assignment(const std::string& word, const std::string& label) {
  const auto equals = word.find('=');
  const std::string name = word.substr(0, equals);
  // Any other word with an equals sign may be a key that ends in base64's padding.
  const bool expected = name.starts_with('-') || name.find_first_of("_.") != std::string::npos || label == "-e" ||
                        label == "--env" || label == "--mount";
  if (equals == std::string::npos || !expected || name.contains(' ') || !is_option_name(name)) return std::nullopt;
  return Assignment{name, word.substr(equals + 1)};
}

void remember_keys_in(const json::value& fields, const std::string& label) {
  for (const auto& [name, inner] : object_at(fields, "")) remember_keys_in(inner, name);
  for (const json::value& item : list_at(fields, "")) remember_keys_in(item, label);
  if (!fields.is_string()) return;
  const std::string text = plain_text(fields);
  if (names_a_key(label) && (!is_harmless_value(text) || to_integer(text))) remember_key(text);
  if (const auto assignment = split_assignment(text, label))
    remember_keys_in(json::value(assignment->value), assignment->name);
}

void remember_keys_in(const Strings& command) {
  for (const auto& [word, label] : std::views::zip(command, labels_of(command)))
    remember_keys_in(json::value(word), label);
}

}  // namespace tokdyno
