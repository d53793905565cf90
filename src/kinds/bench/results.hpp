#pragma once

#include "kinds/depth/results.hpp"
#include "view/speed_table.hpp"

namespace tokdyno {

inline constexpr LadderRules kBenchRules{.leaves_out_overhead = true, .has_one_energy_figure = true};

// Both speeds at one depth, in a row named like "d4096". Each interval is 95%. The energy is that of generating.
struct BenchRow : Efficiency {
  std::string name;
  std::int64_t depth = 0;
  Figure decode_tok_s;
  std::optional<Interval> decode_interval;
  Figure prompt_tok_s;
  std::optional<Interval> prompt_interval;
  Figure first_token_ms;  // after a short question, with the depth in the server's cache
  std::optional<Interval> first_token_interval;
  Values decode_samples_tok_s;
  Values prompt_samples_tok_s;
  Figure context_tokens;  // the depth as the server counted it
  Figure accepted_per_step;
};
BOOST_DESCRIBE_STRUCT(BenchRow, (Efficiency),
                      (name, depth, decode_tok_s, decode_interval, prompt_tok_s, prompt_interval, first_token_ms,
                       first_token_interval, decode_samples_tok_s, prompt_samples_tok_s, context_tokens,
                       accepted_per_step))

struct BenchFindings {
  Figure load_s;  // null where the model was in memory already
  Count vram_bytes;
  Count ram_bytes;
  Count start_temperature_c;  // of the hottest GPU
};
BOOST_DESCRIBE_STRUCT(BenchFindings, (), (load_s, vram_bytes, ram_bytes, start_temperature_c))

// What Run::settings holds beside the DepthSettings.
struct BenchSettings {
  std::vector<std::int64_t> too_slow_depths;  // they would have taken longer than the budget
  Figure budget_s;
};
BOOST_DESCRIBE_STRUCT(BenchSettings, (), (too_slow_depths, budget_s))

// Returns the run's row for an empty context, or null if it has none.
const BenchRow* shallowest_row(const Run& run);
SpeedLine speed_line_of(const Run& run);

}  // namespace tokdyno
