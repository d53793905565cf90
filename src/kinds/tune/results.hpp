#pragma once

#include "kinds/ab/results.hpp"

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
  TrialFigures figures;  // the means of its trials
};
BOOST_DESCRIBE_STRUCT(TuneRow, (), (name, settings, value, gain_percent, trials, outcome, note, figures))

struct TuneFindings {
  std::optional<json::object> winner;  // its settings that differ from the start
};
BOOST_DESCRIBE_STRUCT(TuneFindings, (), (winner))

// How the winner (B) did against the start (A), in an A/B run.
struct Confirmation {
  // Two more verdicts, beside those of an A/B run.
  static constexpr std::string_view kWinnerFailed = "failed";
  static constexpr std::string_view kNoValidResult = "invalid";

  std::string run;
  std::string verdict;
  std::optional<AbRatio> ratio;

  [[nodiscard]] bool rules_out_the_winner() const {
    return verdict == kSideA || verdict == kWinnerFailed || verdict == kNoValidResult;
  }
};
BOOST_DESCRIBE_STRUCT(Confirmation, (), (run, verdict, ratio))

// What is read of Run::settings.
struct TuneSettings {
  std::string goal;
  bool out_of_time = false;
  Confirmation confirmation;  // empty where there was none
};
BOOST_DESCRIBE_STRUCT(TuneSettings, (), (goal, out_of_time, confirmation))

// Names a trial by its settings, such as "flash_attention=false threads=2". A trial with none is "start".
std::string describe_changes(const json::object& settings);
// Makes a row for each set of settings that was tried, the best first.
std::vector<TuneRow> rank_trials(const std::deque<TuneTrial>& trials);

}  // namespace tokdyno
