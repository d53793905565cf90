#pragma once

#include "base/values.hpp"
#include "formats/json.hpp"

namespace tokdyno {

// A lab's configs are published with the lab, so these functions give the text to write in one. A text that is known to
// be harmless stays as it is. Any other becomes ${NAME}, and its value is added to the user's settings. `label` is the
// text's flag or key.
std::string publishable_text(const std::string& given, const std::string& label);
Strings publishable_words(const Strings& command);
json::value publishable_setting(const json::value& given, const std::string& key);

}  // namespace tokdyno
