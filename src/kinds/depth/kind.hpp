#pragma once

#include "kinds/depth/results.hpp"
#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno depth`: the speeds of reading and of writing, by how much is already in the context. A ladder is one test of
// each at several depths.
extern const RunKind kDepth;

void derive_depth(Run& run, const Raw& raw);
RunView view_depth(const Run& run);
std::string depth_headline(const Run& run);
ComparedRows depth_compared(const Run& run);
Action define_depth(CLI::App& app);
std::string depth_variant(const Run& run);

// Generation and prompt speed, with a line for each named ladder.
using NamedLadders = std::vector<std::pair<std::string, const Run*>>;
std::vector<Chart> depth_charts(const NamedLadders& ladders);

// For any kind whose rows are DepthRows.
RunView view_speed_tests(const Run& run);

template <std::derived_from<SpeedFigures> Test>
Chart speed_bars(const std::vector<Test>& tests) {
  Chart chart{"Speed", "tok/s. Higher is better."};
  for (const Test& test : tests) chart.add_bar(test.name, test.tok_s);
  return chart;
}

}  // namespace tokdyno
