#pragma once

#include "base/values.hpp"
#include "formats/json.hpp"

// What the words of a launch command are, as far as their flags and names tell.
namespace tokdyno {

bool is_flag(const std::string& word);
// Returns a label for each word of a command: the flag whose value the word is, or "" where it is no flag's value.
Strings labels_of(const Strings& command);

// `NAME=VALUE` or `--flag=VALUE`.
struct Assignment {
  std::string name;
  std::string value;
};
// Returns null for a word that is no assignment. `label` is the flag before the word.
std::optional<Assignment> split_assignment(const std::string& word, const std::string& label);

// Remembers each text that its flag or name shows to be a key.
void remember_keys_in(const Strings& command);
void remember_keys_in(const json::value& fields, const std::string& label);

}  // namespace tokdyno
