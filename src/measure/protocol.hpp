#pragma once

#include "engine/ask.hpp"
#include "measure/options.hpp"
#include "record/run.hpp"

namespace tokdyno {

// What several protocols have in common.

// Every model is sampled in the same way, so that speeds compare.
inline constexpr Sampling kDefaultSampling{.temperature = 1, .top_p = 0.95, .top_k = 20, .plain = true};

// Puts the flags that all measuring commands share into the run's settings. Each one that differs from the protocol's
// standard also becomes a departure.
void note_departures(Run& run, const Options& options, std::int64_t standard_max_tokens, std::int64_t standard_warmup);

}  // namespace tokdyno
