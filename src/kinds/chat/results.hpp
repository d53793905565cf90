#pragma once

#include "figures/stream_row.hpp"

namespace tokdyno {

// A pass sends every prompt once, and makes one row.
inline constexpr std::string_view kDefaultPass = "default";
inline constexpr std::string_view kGreedyPass = "greedy";

struct ChatRow : StreamRow {
  Values rounds_tok_s;                      // the decode speed of each round of --repeat
  std::optional<Interval> decode_interval;  // from those: run-to-run error, not the spread across prompts
  std::vector<StreamFigures> by_kind;
};
BOOST_DESCRIBE_STRUCT(ChatRow, (StreamRow), (rounds_tok_s, decode_interval, by_kind))

// Null where the run has no such pass.
const ChatRow* find_pass(const Run& run, std::string_view pass);

}  // namespace tokdyno
