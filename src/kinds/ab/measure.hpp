#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

struct AbOptions {
  double precision = 0.01;
  double seconds = 600;
  std::string stop_by = "decode_tok_s";
  Count prompt_tokens;  // roughly; the chat prompts by default
  std::string model_b;  // where B's is not --model
  Figure least_ratio;   // from --fail-if-slower. The run goes on while this lies inside the interval
};

// Takes turns until the ratio is known to the precision, or the time is up. A config is launched anew for each turn, so
// the two never share the GPU and the luck of a launch counts as noise.
Outcome measure_ab(Guard& guard, const Target& a, const Target& b, const AbOptions& options);

}  // namespace tokdyno
