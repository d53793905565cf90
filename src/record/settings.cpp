#include "record/settings.hpp"

#include "base/pattern.hpp"
#include "formats/toml.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {

Path user_settings_file() { return config_folder() / "settings.toml"; }

UserSettings read_user_settings() {
  if (!is_file(user_settings_file())) return {};
  const TomlFile file = read_toml(user_settings_file());
  file.allow_only("", field_names<UserSettings>());
  file.allow_only("hosted", field_names<HostedModel>());
  file.allow_only("clean_start", field_names<CleanStart>());
  UserSettings settings;
  file.read_into(settings);
  for (auto& [name, path] : settings.data) path = user_settings_file().parent_path() / expand_home(path);
  if (settings.hosted && (settings.hosted->stop.empty() || settings.hosted->start.empty())) {
    refuse("{}: [hosted] needs both 'stop' and 'start'", file.place("hosted"));
  }
  return settings;
}

std::string remember_variable(const std::string& name, const std::string& value) {
  const auto variables = read_user_settings().variables;
  for (const auto& [known, held] : variables) {
    if (held == value) return known;
  }
  std::string fresh = name;
  for (int number = 2; variables.contains(fresh); ++number) fresh = fmt::format("{}_{}", name, number);

  // The file is edited as text, which keeps the person's comments.
  const std::string line = toml_line(fresh, json::string(value));
  const std::string old_text = is_file(user_settings_file()) ? read_utf8(user_settings_file(), kMiB) : "";
  std::string text = "\n" + old_text + "\n";
  // Matches the whole line that holds "[variables]".
  const Pattern header_line(R"(\n[ \t]*\[[ \t]*variables[ \t]*\][^\n]*\n)");
  if (const auto header = header_line.find(text)) {
    text.insert(text.find(header->front()) + header->front().size(), line);
  } else if (variables.empty()) {
    text += "[variables]\n" + line;
  } else {
    refuse("add {} to the variables in {}", trim(line), user_settings_file().string());
  }
  write_atomically(user_settings_file(), std::string(trim(text)) + "\n", 0600);
  return fresh;
}

}  // namespace tokdyno
