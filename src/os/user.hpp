#pragma once

#include <map>

#include "os/descriptor.hpp"

namespace tokdyno {

// Who and where this process is, and what the system gives it.

using Environment = std::map<std::string, std::string>;
Environment environment();

// A user as the system's list of users describes it, whatever the environment says.
struct Account {
  std::string name;
  Path home;
};
std::optional<Account> own_account();
bool is_root();
std::string host_name();

// A folder in which every user may make files.
Path shared_folder();

// Returns the absolute path of a runnable program, or null. A name is looked up on PATH, and a path is only checked.
std::optional<Path> find_program(const std::string& name);
// Raises the limit on open files as far as is allowed, and returns it.
std::int64_t raise_open_file_limit();
// Returns up to 256 random hexadecimal digits. They come from the system, since some of them serve as secrets.
std::string random_hex(std::size_t digits);

}  // namespace tokdyno
