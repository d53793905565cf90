#include "os/system.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

Path xdg_folder(const std::string& variable, const char* fallback) {
  const auto given = env(variable);
  return (given ? Path(*given) : home_folder() / fallback) / "tokdyno";
}

}  // namespace

std::string_view tool_version() { return TOKDYNO_VERSION; }

std::optional<std::string> env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Path home_folder() {
  if (const auto home = env("HOME")) return *home;
  const auto account = own_account();
  return account ? account->home : "/";
}

std::string expand_home(const std::string& path) {
  return path.starts_with("~/") ? (home_folder() / path.substr(2)).string() : path;
}

Path hub_cache_of(const std::string& repository) {
  const Path home = env("HF_HOME").value_or(home_folder() / ".cache/huggingface");
  const Path cache = env("HF_HUB_CACHE").value_or(home / "hub");
  return cache / ("models--" + replace_all(repository, "/", "--"));
}

Path cache_folder() { return xdg_folder("XDG_CACHE_HOME", ".cache"); }
Path config_folder() { return xdg_folder("XDG_CONFIG_HOME", ".config"); }
Path data_folder() { return xdg_folder("XDG_DATA_HOME", ".local/share"); }

Strings user_names() {
  Strings names;
  if (const auto account = own_account()) names.push_back(account->name);
  for (const char* variable : {"USER", "LOGNAME", "SUDO_USER"}) {
    if (const auto name = env(variable)) names.push_back(*name);
  }
  return names;
}

Strings host_names() {
  const std::string name = host_name();
  return {name, name.substr(0, name.find('.'))};
}

}  // namespace tokdyno
