#pragma once

// For text that must be shown though we cannot know it to be harmless: names, a board's submissions, the terminal.

#include <string>

namespace tokdyno {

// Removes keys, folders, addresses, UUIDs, and the names of this machine and its user.
std::string scrub_name(std::string text);
// Removes paths, keys and addresses from another machine's text, whose names we do not know. A path goes whole.
std::string redact_foreign(std::string text);
// Removes only keys: those that we were given, and any text that has a key's form or place.
std::string mask_keys(std::string text);

}  // namespace tokdyno
