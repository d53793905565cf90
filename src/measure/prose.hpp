#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tokdyno {

// English text of any length, ending at a word. Seed 0 starts with our essay as written; after it, and for any other
// seed, its sentences come in a seeded random order. A longer text extends a shorter one of the same seed.
std::string prose(std::size_t bytes, std::uint64_t seed);

// At most `bytes` of the text, ending at a word where there is one.
std::string_view cut_at_word(std::string_view text, std::size_t bytes);

}  // namespace tokdyno
