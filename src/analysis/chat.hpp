#pragma once

#include "analysis/stream_row.hpp"

namespace tokdyno {

inline constexpr std::array<std::string_view, 2> kChatPasses{"default", "greedy"};

struct ChatRow : StreamRow {
  Values rounds_tok_s;                      // the decode speed of each round of --repeat
  std::optional<Interval> decode_interval;  // from those: run-to-run error, not the spread across prompts
  std::vector<StreamFigures> by_kind;
};
BOOST_DESCRIBE_STRUCT(ChatRow, (StreamRow), (rounds_tok_s, decode_interval, by_kind))

void derive_chat(Run& run, const Raw& raw);

}  // namespace tokdyno
