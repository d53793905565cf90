#pragma once

#include "formats/json.hpp"
#include "view/cells.hpp"
#include "view/table.hpp"

namespace tokdyno {

// A figure, with its 95% interval where it has one.
struct Estimated {
  Figure value;
  std::optional<Interval> interval;
};

// One model, or one set of its settings, in the table that `bench` and `tune` end with.
struct SpeedLine {
  std::string name;
  json::object settings;                           // each key gets a column
  std::string remark;                              // such as "invalid" or "skipped"
  std::map<std::int64_t, Estimated> decode_tok_s;  // by depth
  std::map<std::int64_t, Estimated> prompt_tok_s;
  Estimated first_token_ms;
  Count vram_bytes;
  Count ram_bytes;
  Figure tokens_per_joule;
  Figure load_s;
};

// Sets the lines side by side. A column that no line has a value for is left out.
Table speed_table(const std::vector<SpeedLine>& lines);
// "40.1 ±2%".
std::string format_estimated(const Estimated& figure);
// "4k" for 4096.
std::string format_depth(std::int64_t depth);

}  // namespace tokdyno
