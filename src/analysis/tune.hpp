#pragma once

#include "analysis/stats.hpp"
#include "record/run.hpp"

namespace tokdyno {

// A row for each set of settings that was tried, the best first: by its mean over its trials of `settings.goal`.
struct TuneRow {
  std::string name;
  json::object settings;
  Figure value;
  Figure gain_percent;  // over the start
  std::int64_t trials = 0;
  TrialOutcome outcome = TrialOutcome::measured;
  std::string note;
};
BOOST_DESCRIBE_STRUCT(TuneRow, (), (name, settings, value, gain_percent, trials, outcome, note))

// "threads=2 flash_attention=false", or "start".
std::string describe_changes(const json::object& settings);
std::vector<TuneRow> rank_trials(const std::deque<TuneTrial>& trials);

void derive_tune(Run& run, const Raw& raw);

}  // namespace tokdyno
