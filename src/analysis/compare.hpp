#pragma once

#include "analysis/scoreboard.hpp"
#include "analysis/stats.hpp"

namespace tokdyno {

// One column of a comparison: a run, or a config's pooled runs.
struct Side {
  std::string name;
  std::vector<Run> runs;
};

// A figure to compare.
struct Compared {
  std::string path;
  std::string label;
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

// The protocol without its version or departures: "chat", "depth-server".
std::string family_of(const Run& run);

Comparison compare(const std::vector<Side>& sides, const std::function<std::vector<Compared>(const Run&)>& figures_of);

}  // namespace tokdyno
