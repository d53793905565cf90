#pragma once

#include "base/values.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// What the environment says: its variables, and the folders that they name.

std::string_view tool_version();

// Returns the value of an environment variable. An empty variable counts as unset.
std::optional<std::string> env(const std::string& name);

Path home_folder();
// Replaces the tilde of "~/x" with the home folder, as a shell would.
std::string expand_home(const std::string& path);
// Where Hugging Face's own tools keep their downloads of a model.
Path hub_cache_of(const std::string& repository);
// tokdyno's own folders, by the XDG rules.
Path cache_folder();
Path config_folder();
Path data_folder();

// Every name by which this user and this machine are known. None may be published.
Strings user_names();
Strings host_names();

}  // namespace tokdyno
