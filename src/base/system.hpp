#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/text.hpp"

namespace tokdyno {

using Environment = std::map<std::string, std::string>;

std::string_view tool_version();

// An empty variable counts as unset.
std::optional<std::string> env(const std::string& name);
Environment environment();

Path home_folder();
// "~/x" as a shell would read it.
std::string expand_home(const std::string& path);
// Where Hugging Face's own tools keep their downloads of a model.
Path hub_cache_of(const std::string& repository);
// tokdyno's own folders, by the XDG rules.
Path cache_folder();
Path config_folder();
Path data_folder();

bool is_root();
Strings user_names();
Strings host_names();

// A name is looked up on PATH; a path is checked.
std::optional<Path> find_program(const std::string& name);
// Raises the limit on open files as far as allowed, and returns it.
std::int64_t raise_open_file_limit();

}  // namespace tokdyno
