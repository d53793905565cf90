#define TOML_ENABLE_FORMATTERS 0

#include "formats/toml.hpp"

#include <toml++/toml.h>

#include <cctype>

#include "os/files.hpp"

namespace tokdyno {
namespace {

json::value from_toml(const toml::node& node, const std::string& key, const Path& file, TomlFile& result) {
  if (const auto* table = node.as_table()) {
    json::object fields;
    for (const auto& [name, item] : *table) {
      const std::string path = (key.empty() ? "" : key + ".") + std::string(name.str());
      result.places[path] = fmt::format("{}:{}", file.string(), name.source().begin.line);
      fields[name.str()] = from_toml(item, path, file, result);
    }
    return fields;
  }
  if (const auto* array = node.as_array()) {
    json::array items;
    for (const auto& item : *array) items.push_back(from_toml(item, key, file, result));
    return items;
  }
  if (const auto* text = node.as_string()) return json::string(text->get());
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  refuse("{}: '{}' is a date or time. Put it in quotes.", result.place(key), key);
}

}  // namespace

std::string TomlFile::place(const std::string& key) const {
  const auto found = places.find(key);
  if (found != places.end()) return found->second;
  return places.at("");  // The empty key's place is the file's name.
}

void TomlFile::allow_only(const std::string& table, const Strings& known) const {
  const json::object& fields = table.empty() ? values : object_at(values, table);
  for (const auto& field : fields) {
    const std::string key(field.key());
    if (std::ranges::find(known, key) != known.end()) continue;
    const std::string hint = suggestion(key, known);
    refuse("{}: unknown key '{}'.{}", place(table.empty() ? key : fmt::format("{}.{}", table, key)), key,
           hint.empty() ? " The keys here are: " + join(known, ", ") + "." : hint);
  }
}

TomlFile read_toml(const Path& file) {
  TomlFile result{.places = {{"", file.string()}}};
  const std::string text = read_utf8(file, kMiB);
  // toml++ limits nested values but recurses once for each part of a dotted key.
  constexpr int kMostDotsInAKey = 256;
  for (const auto line : split(text, '\n')) {
    const std::string_view key = line.substr(0, line.find('='));
    if (std::ranges::count(key, '.') > kMostDotsInAKey) refuse("{} is nested too deeply", file.string());
  }
  try {
    result.values = from_toml(toml::parse(text), "", file, result).as_object();
  } catch (const toml::parse_error& error) {
    refuse("{}:{}: {}", file.string(), error.source().begin.line, error.description());
  }
  return result;
}

std::string toml_line(std::string_view key, const json::value& value) {
  // JSON's strings, numbers and flat lists are valid TOML.
  const bool bare = std::ranges::all_of(key, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return fmt::format("{} = {}", bare ? std::string(key) : dump(json::string(key)), dump_pretty(value));
}

}  // namespace tokdyno
