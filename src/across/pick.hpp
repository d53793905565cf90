#pragma once

#include "across/entries.hpp"

namespace tokdyno {

struct Wants {
  std::string goal = "coding";  // or "speed", "efficiency"
  Figure vram_gib;
  Figure context;
  Figure least_tok_s;
  Figure most_power_w;
};

struct Pick {
  const Entry* entry = nullptr;  // null where nothing qualifies
  std::string why;
  Strings tied_with;
  Strings runners_up;                            // the next few, with their figures
  MaybeText settle_by;                           // a command
  std::map<std::string, std::string> ruled_out;  // config -> the reason
};
BOOST_DESCRIBE_STRUCT(Pick, (), (why, tied_with, runners_up, settle_by, ruled_out))

// Chooses the best of one machine's entries. `runs` are all of the lab's, so that `ab` and `quality` runs can break
// ties.
Pick pick(std::vector<const Entry*> entries, const std::vector<Run>& runs, const Wants& wants);

}  // namespace tokdyno
