#pragma once

#include "base/values.hpp"
#include "formats/json.hpp"

namespace tokdyno {

// A config in a lab is published with it. These give the text to write there: a text that is known to be harmless as
// it is, and any other as ${NAME}, with its value added to the user's settings. `label` is its flag or key.
std::string publishable_text(const std::string& given, const std::string& label);
Strings publishable_words(const Strings& command);
json::value publishable_setting(const json::value& given, const std::string& key);

}  // namespace tokdyno
