#include "record/config.hpp"

#include <array>

#include "base/keys.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "record/harmless.hpp"

namespace tokdyno {
namespace {

constexpr int kLongestChain = 16;

class ConfigReader {
 public:
  explicit ConfigReader(const UserSettings& user) : user_(user) {}

  Strings secrets;
  std::vector<WrittenText> written;
  Environment variables;

  TomlFile read(const Path& path, int depth) {
    TomlFile file = read_toml(path);
    Strings keys = field_names<Config>();
    keys.emplace_back("extends");
    file.allow_only("", keys);
    const Path folder = fs::absolute(path).parent_path();
    for (auto& [key, value] : file.values) resolve(value, std::string(key), file, folder);

    const json::value* extends = file.values.if_contains("extends");
    if (extends == nullptr) return file;
    Path parent = folder / plain_text(*extends);
    if (!is_file(parent) && parent.extension() != ".toml") parent += ".toml";
    if (!is_file(parent)) refuse("{}: there is no file {} to extend", file.place("extends"), parent.string());
    if (depth == kLongestChain) refuse("{}: the configs extend one another in a circle", file.place("extends"));
    TomlFile base = read(parent, depth + 1);
    base.values.erase("name");
    merge(base.values, file.values);
    file.values = std::move(base.values);
    file.places.merge(base.places);
    return file;
  }

 private:
  // Expands the variables in a value and makes its paths absolute. `key` is the value's dotted name in `file`.
  void resolve(json::value& value, const std::string& key, const TomlFile& file, const Path& folder) {
    if (value.is_object()) {
      for (auto& field : value.get_object()) {
        resolve(field.value(), fmt::format("{}.{}", key, std::string_view(field.key())), file, folder);
      }
      return;
    }
    const bool is_word = key == "args" || key == "command" || key.starts_with("env.");
    if (value.is_array()) {
      std::string previous;
      for (auto& item : value.get_array()) {
        const std::size_t noted = written.size();
        resolve(item, key, file, folder);
        if (written.size() > noted) written.back().label = previous;
        previous = plain_text(item);
      }
    } else if (value.is_string() && key != "name") {
      const std::string text = plain_text(value);
      const std::string expanded = expand(text, file.place(key), key);
      const std::string meant = locate(expanded, key, folder);
      if (replace_all(text, kPortVariable, "").contains("${"))
        written.push_back({key.substr(key.rfind('.') + 1), meant, text});
      value = json::string(meant);
    } else if (is_word) {
      value = json::string(plain_text(value));
    }
  }

  [[nodiscard]] MaybeText value_of_variable(const std::string& name) const {
    // The port is not known until the launch, so its variable stays as it is.
    if (name == "PORT") return MaybeText(kPortVariable);
    if (const auto known = user_.variables.find(name); known != user_.variables.end()) return known->second;
    return env(name);
  }

  // Replaces each ${NAME} and a leading tilde. `place` and `key` are for error messages.
  std::string expand(std::string text, const std::string& place, const std::string& key) {
    for (auto start = text.find("${"); start != std::string::npos; start = text.find("${", start)) {
      const auto end = text.find('}', start);
      if (end == std::string::npos) refuse("{}: '${{' is not closed in '{}'", place, key);
      const std::string name = text.substr(start + 2, end - start - 2);
      const MaybeText value = value_of_variable(name);
      if (!value) {
        refuse("{}: the variable {} is not set. Set it under [variables] in {}, or in the environment.", place, name,
               user_settings_file().string());
      }
      if (names_a_secret(name)) secrets.push_back(*value);
      if (names_a_key(name)) remember_key(*value);
      if (name != "PORT") variables[name] = *value;
      text.replace(start, end + 1 - start, *value);
      start += value->size();
    }
    return expand_home(text);
  }

  // A relative path means the same whichever folder tokdyno runs in, and whichever config extends this one.
  static std::string locate(const std::string& text, const std::string& key, const Path& folder) {
    const Path path = (folder / text).lexically_normal();
    const bool key_takes_a_path = key == "model" || key == "scripts" || key == "files";
    const bool is_path = key_takes_a_path ? is_file(path) || is_folder(path) || text.ends_with(".gguf")
                                          : text.find_first_of("./") != std::string::npos && is_file(path);
    return is_path && !text.empty() && key != "engine" ? path.string() : text;
  }

  const UserSettings& user_;
};

}  // namespace

bool names_a_secret(std::string_view name) {
  const std::string word = "_" + replace_all(lower(name), "-", "_");
  return std::ranges::any_of(std::array{"_key", "_apikey", "_token", "_secret", "_password", "_authorization"},
                             [&](const char* ending) { return word.ends_with(ending); });
}

Config read_config(const Path& file, const UserSettings& user) {
  ConfigReader reader(user);
  Config config{.name = file.stem(), .folder = fs::absolute(file).parent_path(), .source = reader.read(file, 0)};
  config.source.read_into(config);
  config.secrets = std::move(reader.secrets);
  config.written = std::move(reader.written);
  config.variables = std::move(reader.variables);
  for (const auto& [name, value] : config.env) {
    if (names_a_secret(name)) config.secrets.push_back(value);
  }
  return config;
}

}  // namespace tokdyno
