#pragma once

#include "kinds/load/results.hpp"
#include "measure/recording.hpp"

namespace tokdyno {

inline constexpr std::int64_t kLoadAnswerTokens = 128;

struct LoadOptions {
  std::vector<std::int64_t> concurrency{1, 4, 16};
  std::vector<double> rates;  // requests a second, in an open loop; in place of `concurrency`
  Count requests;             // for each level
  Count prompt_tokens;
  LatencyGoal goal;
  int turns = 10;  // of an agent session
};

Room room_for_load(const Options& options, const LoadOptions& load);
Outcome measure_load(Guard& guard, const Target& target, const LoadOptions& load);

Room room_for_agent(const Options& options, const LoadOptions& load);
Outcome measure_agent(Guard& guard, const Target& target, const LoadOptions& load);

}  // namespace tokdyno
