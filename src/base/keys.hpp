#pragma once

#include <string>
#include <string_view>

// The keys that this process has been given. None of them is ever shown, stored or cut in two.
namespace tokdyno {

inline constexpr std::string_view kHiddenKey = "<key>";

// Ignores a text of under four characters, which would be found in everything.
void remember_key(const std::string& key);
// Replaces each remembered key with kHiddenKey.
std::string without_keys(std::string text);

}  // namespace tokdyno
