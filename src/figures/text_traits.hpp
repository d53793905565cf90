#pragma once

#include <cstdint>
#include <string_view>

namespace tokdyno {

// The fewest tokens that any tokenizer makes of the text.
std::int64_t least_tokens(std::string_view text);
// About the most that a tokenizer makes of ordinary text: one for each four letters, and one for each other byte.
std::int64_t most_tokens(std::string_view text);
// Whether the text ends in a loop, or in gibberish.
bool is_degenerate(std::string_view text);

}  // namespace tokdyno
