#pragma once

#include "kinds/rig/tests.hpp"

namespace tokdyno {

inline constexpr std::int64_t kLargestSubmission = 64 << 10;

// A result, rebuilt from nothing but the known fields, and what the board files it under.
struct Submission {
  Strings reasons;  // why it is refused; then the rest means nothing
  json::object result;
  std::string test;
  double decode_tok_s = 0;
  std::string card;  // a slug; empty for a mix of models
  std::string card_name;
  std::int64_t cards = 0;  // 0 where it is not known
  std::string backend;
  std::string engine;
  bool too_fast = false;  // for the card's memory bandwidth
};

// `text` is the JSON, or any text that holds it. An empty `test` lets it be any of `tests`.
Submission read_submission(std::string_view text, const RigTests& tests, const std::string& test);

// One line without paths, addresses or invisible characters, of at most `limit` bytes.
std::string public_text(std::string_view text, std::size_t limit);

}  // namespace tokdyno
