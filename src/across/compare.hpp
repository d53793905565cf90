#pragma once

#include "across/overview.hpp"
#include "across/scoreboard.hpp"

namespace tokdyno {

// One column of a comparison: a run, or a config's pooled runs.
struct Side {
  std::string name;
  std::vector<Run> runs;
};

struct Ratio {
  double estimate = 0;
  // From run-to-run variation: pooled runs, rounds of --repeat, or a test's repetitions. Null without any.
  Figure low;
  Figure high;
};
BOOST_DESCRIBE_STRUCT(Ratio, (), (estimate, low, high))

struct ComparisonLine {
  std::string protocol;
  std::string row;
  std::string metric;
  std::string label;
  std::vector<Figure> values;                // one for each side
  std::vector<std::optional<Ratio>> ratios;  // to the first side
};
BOOST_DESCRIBE_STRUCT(ComparisonLine, (), (protocol, row, metric, label, values, ratios))

// The notes that go with the ratios.
inline constexpr const char* kIntervalsNote =
    "Intervals are 95%, from repeated runs or rounds. They leave out drift between the sides, such as a warmer "
    "card.";
inline constexpr const char* kNoIntervalNote =
    "A ratio without an interval may be noise: repeated runs differ by a few percent. Repeat the runs, or use "
    "--repeat.";

struct SideInfo {
  std::string name;
  std::string title;
  Strings runs;
  std::map<std::string, std::int64_t> runs_by_protocol;
};
BOOST_DESCRIBE_STRUCT(SideInfo, (), (name, title, runs, runs_by_protocol))

struct Comparison {
  std::vector<SideInfo> sides;
  std::vector<OverviewRow> overview;               // one for each side
  std::map<std::string, json::array> differences;  // setting -> its value on each side
  std::vector<ComparisonLine> lines;
  std::vector<ScoreLine> scores;
  Strings notes;
};
BOOST_DESCRIBE_STRUCT(Comparison, (), (sides, overview, differences, lines, scores, notes))

// Compares the figures that each run's kind offers, and the scores of evals.
// `evidence` is as for overview_of().
Comparison compare_sides(const std::vector<Side>& sides, const std::vector<Run>& evidence = {});

}  // namespace tokdyno
