#pragma once

#include <optional>
#include <string_view>

namespace tokdyno {

// Places in a reply such as "<think>Hmm.</think>Paris". The thinking is the bytes from `start` to `end`.
struct InlineThinking {
  std::size_t start = 0;  // 0 where the template supplied the opening mark
  std::size_t end = 0;
  std::size_t answer_start = 0;
};

// Finds the thinking in a reply, by the marks of the common model families. Thinking that is never closed takes the
// whole reply.
std::optional<InlineThinking> find_inline_thinking(std::string_view reply);

}  // namespace tokdyno
