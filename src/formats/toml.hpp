#pragma once

#include "formats/codec.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// A TOML file as JSON, so that the one codec reads it, with the place of each key for messages.
struct TomlFile {
  json::object values;
  std::map<std::string, std::string> places;  // "settings.context" -> "name.toml:12"

  [[nodiscard]] std::string place(const std::string& key) const;
  // Refuses a key of `table` ("" for the top) that is not among `known`, with its place and a suggestion.
  void allow_only(const std::string& table, const Strings& known) const;

  template <class T>
  void read_into(T& target) const {
    for (const auto& [key, value] : values) {
      try {
        decode_into(json::object{{key, value}}, target, key);
      } catch (const BadInput& error) {
        refuse("{}: {}", place(std::string(key)), error.what());
      }
    }
  }
};

TomlFile read_toml(const Path& file);
// Writes the line `key = value`. The value must be text, a number, a flag or a list of those.
std::string toml_line(std::string_view key, const json::value& value);

}  // namespace tokdyno
