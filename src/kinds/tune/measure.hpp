#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

struct TuneOptions {
  std::string goal = "decode_tok_s";  // or "prompt_tok_s", "tokens_per_joule"
  Strings lists;
  Count context;
  Count prompt_tokens;
  double seconds = 1800;
  bool grid = false;  // every combination, with none dropped
  bool confirm = true;
  bool fresh = false;
  Path out;  // the new config
};

// Whether the config was written by a search whose time ran out.
bool is_provisional(const Path& config);

// Searches, sets the winner against the start, and writes it as a config that extends `file`. Trials that an earlier,
// unfinished search made are not made again.
Outcome tune(Guard& guard, const Path& file, TuneOptions options);

}  // namespace tokdyno
