#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace tokdyno {

// Separate runs of one config differ by about this share.
inline constexpr double kRunToRunNoise = 0.04;

// A figure by which configs are set against one another.
struct Measure {
  std::string_view key;
  std::string_view label;
  std::string_view unit;
  bool higher_is_better;
};
inline constexpr std::array kMeasures{
    Measure{"coding_work_score", "Coding-work score", "%", true},
    Measure{"quick_score", "Quick-tier score", "%", true},
    Measure{"decode_tok_s", "Decode", "tok/s", true},
    Measure{"greedy_tok_s", "Greedy decode", "tok/s", true},
    Measure{"ttft_ms", "First token", "ms", false},
    Measure{"prompt_tok_s", "Chat prompt", "tok/s", true},
    Measure{"pp512_tok_s", "512-token prompt", "tok/s", true},
    Measure{"accepted_per_step", "Accepted per step", "tokens", true},
    Measure{"vram_gib", "Peak VRAM", "GiB", false},
    Measure{"power_w", "GPU power", "W", false},
    Measure{"tokens_per_joule", "Efficiency", "tok/J", true},
    Measure{"model_gib", "Weights", "GiB", false},
    Measure{"context", "Context", "tokens", true},
};
// Returns the measure that has this key, or null if kMeasures has none.
inline const Measure* find_measure(std::string_view key) {
  const auto* found = std::ranges::find(kMeasures, key, &Measure::key);
  return found != kMeasures.end() ? found : nullptr;
}

inline const Measure& measure_named(std::string_view key) { return *find_measure(key); }

// "Decode, tok/s", for a figure that a run compares or seeks. A key that is unknown stays as it is.
inline std::string title_with_unit(std::string_view key) {
  // Here the prompt need not be a chat prompt.
  if (key == "prompt_tok_s") return "Prompt, tok/s";
  const Measure* measure = find_measure(key);
  return measure != nullptr ? fmt::format("{}, {}", measure->label, measure->unit) : std::string(key);
}

}  // namespace tokdyno
