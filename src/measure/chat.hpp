#pragma once

#include "measure/prompts.hpp"
#include "measure/recording.hpp"

namespace tokdyno {

struct ChatOptions {
  std::optional<Prompts> own_prompts;
  int repeat = 1;
  bool quick = false;
};

Room room_for_chat(const Options& options, const ChatOptions& chat);
Outcome measure_chat(Guard& guard, const Target& target, const ChatOptions& chat);

// The first pass's, the same for every model. Load tests use it too.
inline constexpr Sampling kDefaultSampling{.temperature = 1, .top_p = 0.95, .top_k = 20, .plain = true};

// Notes the shared flags that take a run off its standard protocol, and what they were.
void note_departures(Run& run, const Options& options, std::int64_t standard_max_tokens, std::int64_t standard_warmup);

}  // namespace tokdyno
