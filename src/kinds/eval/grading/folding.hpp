#pragma once

#include <string>
#include <string_view>

namespace tokdyno {

// Typographic quotes, dashes, spaces and full-width forms become their ASCII likes, and invisible characters go.
std::string plain_punctuation(std::string_view text);
// One form for all the ways to write a text: "STRASSE  d’Été" and "Straße d'été" fold alike. Accents still count.
std::string folded(std::string_view text);

}  // namespace tokdyno
