#pragma once

#include "kinds/depth/results.hpp"
#include "measure/recording.hpp"

namespace tokdyno {

// In a list of depths: the deepest that fits.
inline constexpr std::int64_t kDeepest = -1;

struct DepthOptions {
  std::vector<std::int64_t> depths{0, 4096, 16384};
  bool to_the_limit = false;  // steps of four times, then the deepest that fits
  int repeat = 5;
  double pause_s = 3;
  MaybeText text;  // fills the context, in place of the built-in text
};

// Reads the value of --depths, such as "0,4k,16384" or "max", into `depth`.
void parse_depths(const std::string& list, DepthOptions& depth);
Room room_for_depth(const Options& options, const DepthOptions& depth);
bool has_llama_bench(const Target& target);

Outcome measure_bench_ladder(Guard& guard, const Target& target, const DepthOptions& depth);
Outcome measure_served_ladder(Guard& guard, const Target& target, const DepthOptions& depth);

// Works out which depths fit the context, and notes the protocol and its departures in the run. Both ladders use it.
DepthSettings plan_ladder(Run& run, const Options& options, const DepthOptions& depth, const std::string& via,
                          const Count& context);

}  // namespace tokdyno
