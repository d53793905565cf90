#pragma once

#include "net/framing.hpp"
#include "record/raw.hpp"

namespace tokdyno {

// A tool call, or a piece of one.
struct ToolCall {
  Count index;  // pieces of one call share it
  std::string id;
  std::string name;
  std::string arguments;
};

// What one message of a stream says, whichever engine sent it.
struct Event {
  std::string thinking;
  std::string answer;
  std::vector<ToolCall> calls;
  std::string_view finish_reason;  // it points into the message
  Count tokens_so_far;
  bool is_whole_message = false;  // and not a delta. After deltas, it only repeats what they said
};

// How an engine's stream is read. Counts go straight to `counts`, where later ones replace earlier ones.
struct Dialect {
  Framing framing;
  Event (*read)(const json::value& message, ServerCounts& counts);
};

extern const Dialect kOpenAiDialect;
extern const Dialect kOllamaDialect;

// Replaces `count` with `newer`, unless that is unknown, negative, or too large for a double to hold exactly.
inline void update(Count& count, const Count& newer) {
  constexpr std::int64_t kExactInADouble = std::int64_t{1} << 53;
  if (newer >= 0 && newer < kExactInADouble) count = newer;
}

}  // namespace tokdyno
