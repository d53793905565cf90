#pragma once

#include "base/values.hpp"
#include "formats/json.hpp"

// What the words of a launch command are, as far as their flags and names tell.
namespace tokdyno {

bool is_flag(const std::string& word);
// The flag that each word of a command is the value of; empty for any other word.
Strings labels_of(const Strings& command);

// `NAME=VALUE` or `--flag=VALUE`.
struct Assignment {
  std::string name;
  std::string value;
};
// `label` is the flag before it.
std::optional<Assignment> split_assignment(const std::string& word, const std::string& label);

// Remembers each text that its flag or name shows to be a key.
void remember_keys_in(const Strings& command);
void remember_keys_in(const json::value& fields, const std::string& label);

}  // namespace tokdyno
