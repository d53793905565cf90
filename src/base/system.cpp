#include "base/system.hpp"

#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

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

Environment environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

Path home_folder() {
  if (const auto home = env("HOME")) return *home;
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_dir : "/";
}

std::string expand_home(const std::string& path) {
  return path.starts_with("~/") ? (home_folder() / path.substr(2)).string() : path;
}

Path hub_cache_of(const std::string& repository) {
  const Path home = env("HF_HOME").value_or(home_folder() / ".cache/huggingface");
  return Path(env("HF_HUB_CACHE").value_or(home / "hub")) / ("models--" + replace_all(repository, "/", "--"));
}

Path cache_folder() { return xdg_folder("XDG_CACHE_HOME", ".cache"); }
Path config_folder() { return xdg_folder("XDG_CONFIG_HOME", ".config"); }
Path data_folder() { return xdg_folder("XDG_DATA_HOME", ".local/share"); }

bool is_root() { return geteuid() == 0; }

Strings user_names() {
  Strings names;
  if (const passwd* user = getpwuid(getuid())) names.emplace_back(user->pw_name);
  for (const char* variable : {"USER", "LOGNAME", "SUDO_USER"}) {
    if (const auto name = env(variable)) names.push_back(*name);
  }
  return names;
}

Strings host_names() {
  std::array<char, 256> buffer{};
  gethostname(buffer.data(), buffer.size() - 1);
  const std::string name = buffer.data();
  return {name, name.substr(0, name.find('.'))};
}

std::optional<Path> find_program(const std::string& name) {
  const auto runnable = [](const Path& file) { return is_file(file) && access(file.c_str(), X_OK) == 0; };
  if (contains(name, "/")) return runnable(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  const std::string folders = env("PATH").value_or("/usr/bin:/bin");
  for (const auto folder : split(folders, ':')) {
    if (const Path file = Path(folder) / name; runnable(file)) return fs::absolute(file);
  }
  return std::nullopt;
}

std::int64_t raise_open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, rlim_t{1} << 20);
  setrlimit(RLIMIT_NOFILE, &limit);
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<std::int64_t>(limit.rlim_cur);
}

}  // namespace tokdyno
