#pragma once

#include "analysis/stream_row.hpp"

namespace tokdyno {

// A level meets it if every request succeeded and nine in ten, or all of a small sample, were within both limits.
struct LatencyGoal {
  double ttft_ms = 2000;
  double tpot_ms = 100;
};
BOOST_DESCRIBE_STRUCT(LatencyGoal, (), (ttft_ms, tpot_ms))

struct LoadRow : StreamRow {
  bool valid = false;
  Strings problems;  // the checks that this level failed
  std::int64_t errors = 0;
  Figure total_tok_s;  // from the level's first send to its last token
  Figure requests_per_s;
  std::optional<Spread> latency_ms;
  Count peak_concurrency;
  Figure mean_concurrency;
  std::optional<bool> meets_goal;
  Figure client_cpu_percent;
};
BOOST_DESCRIBE_STRUCT(LoadRow, (StreamRow),
                      (valid, problems, errors, total_tok_s, requests_per_s, latency_ms, peak_concurrency,
                       mean_concurrency, meets_goal, client_cpu_percent))

void derive_load(Run& run, const Raw& raw);

}  // namespace tokdyno
