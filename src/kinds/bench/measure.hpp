#pragma once

#include "kinds/depth/measure.hpp"

namespace tokdyno {

inline constexpr double kUsualBenchBudgetSeconds = 180;

struct BenchOptions {
  DepthOptions ladder;                         // only its depths count
  Figure budget_s = kUsualBenchBudgetSeconds;  // for one model, after it has loaded. Null is no limit
};

// How one model's run stands in a longer job, for the progress line.
struct BenchOutlook {
  std::string prefix;        // "[2/5] small: "
  double later_seconds = 0;  // for the models that follow
};

Outcome measure_bench(Guard& guard, const Target& target, const BenchOptions& options, const BenchOutlook& outlook);

}  // namespace tokdyno
