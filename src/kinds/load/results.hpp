#pragma once

#include "figures/stream_row.hpp"

namespace tokdyno {

// A level meets the goal if every request succeeded and nine in ten, or all of a small sample, were within both limits.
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

struct LoadFindings {
  MaybeText highest_level_in_goal;
};
BOOST_DESCRIBE_STRUCT(LoadFindings, (), (highest_level_in_goal))

// What the derivations read of Run::settings.
struct LoadSettings {
  LatencyGoal goal;
  Count turns_that_fit;  // of an agent session that filled the context
};
BOOST_DESCRIBE_STRUCT(LoadSettings, (), (goal, turns_that_fit))

// One turn of an agent session.
struct TurnRow : Efficiency {
  std::string name;
  std::int64_t requests = 1;
  std::int64_t ok = 0;
  Figure wait_ms;
  Count prompt_tokens;
  Count new_tokens;  // since the last turn's prompt
  Count cached_tokens;
  Figure reused_percent;
  Figure decode_tok_s;
};
BOOST_DESCRIBE_STRUCT(TurnRow, (Efficiency),
                      (name, requests, ok, wait_ms, prompt_tokens, new_tokens, cached_tokens, reused_percent,
                       decode_tok_s))

}  // namespace tokdyno
