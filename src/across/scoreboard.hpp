#pragma once

#include <tuple>

#include "kinds/eval/results.hpp"

namespace tokdyno {

struct CardRow : EvalRow {
  std::string run;
};
BOOST_DESCRIBE_STRUCT(CardRow, (EvalRow), (run))

// What one config scores on one engine build and machine: for each benchmark, the latest complete result.
struct Scorecard {
  std::string name;
  MaybeText rank;
  MaybeText config_hash;
  MaybeText engine_build;
  MaybeText machine;
  bool throttled = false;
  std::optional<Total> coding_work_score;
  std::optional<Total> quick_score;
  Figure issues_per_night;
  MaybeText bfcl_mode;
  std::map<std::string, CardRow> benchmarks;

  // Returns the total that has this key in kMeasures.
  [[nodiscard]] const std::optional<Total>& total(std::string_view key) const {
    return key == "quick_score" ? quick_score : coding_work_score;
  }
  // Adds an eval's results. Runs must come oldest first. A throttled result never replaces one that was not throttled.
  void add(const Run& run, bool standard_only);
  [[nodiscard]] BenchmarkScores task_scores() const;
  // Orders a config's cards, of which the greatest is shown: unthrottled first, then the fullest, then the latest.
  [[nodiscard]] std::tuple<bool, std::size_t, std::string> merit() const;
};
BOOST_DESCRIBE_STRUCT(Scorecard, (),
                      (name, rank, config_hash, engine_build, machine, throttled, coding_work_score, quick_score,
                       issues_per_night, bfcl_mode, benchmarks))

// Takes a lab's runs, oldest first, and ranks the configs of each machine.
class Scoreboard {
 public:
  void add(const Run& run);
  // Returns the cards by machine. Within a machine, the ranked cards come first, and the rest follow by quick-tier
  // score. A config appears once, with the engine build on which it has the most benchmarks.
  [[nodiscard]] std::vector<Scorecard> cards() const;

 private:
  std::map<std::string, Scorecard> cards_;
};

// A score on each side, and each side's paired difference from the first.
struct ScoreLine {
  std::string name;
  std::vector<std::optional<Score>> scores;
  std::vector<std::optional<PairedDifference>> differences;
};
BOOST_DESCRIBE_STRUCT(ScoreLine, (), (name, scores, differences))

// `notes` gets the reason wherever two scores are not set against each other.
std::vector<ScoreLine> compare_scores(const std::vector<Scorecard>& sides, Strings& notes);

}  // namespace tokdyno
