#pragma once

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

struct SideInfo {
  std::string name;
  std::string title;
  Strings runs;
  std::map<std::string, std::int64_t> runs_by_protocol;
};
BOOST_DESCRIBE_STRUCT(SideInfo, (), (name, title, runs, runs_by_protocol))

struct Comparison {
  std::vector<SideInfo> sides;
  std::map<std::string, json::array> differences;  // setting -> its value on each side
  std::vector<ComparisonLine> lines;
  std::vector<ScoreLine> scores;
  Strings notes;
};
BOOST_DESCRIBE_STRUCT(Comparison, (), (sides, differences, lines, scores, notes))

// Compares the figures that each run's kind offers, and the scores of evals.
Comparison compare_sides(const std::vector<Side>& sides);

}  // namespace tokdyno
