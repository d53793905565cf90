#include "os/user.hpp"

#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {

Environment environment() {
  Environment variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::optional<Account> own_account() {
  const passwd* user = getpwuid(getuid());
  if (user == nullptr) return std::nullopt;
  return Account{user->pw_name, user->pw_dir};
}

bool is_root() { return geteuid() == 0; }

Path shared_folder() { return "/tmp"; }

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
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

std::string random_hex(std::size_t digits) {
  std::string text(digits, '0');
  if (getentropy(text.data(), digits) != 0) fail("the system gives no random bytes: {}", last_error());
  for (char& digit : text) digit = "0123456789abcdef"[digit & 15];
  return text;
}

}  // namespace tokdyno
