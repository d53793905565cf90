#pragma once

#include "figures/energy.hpp"

namespace tokdyno {

// The rows of a latency run are kColdModel and these two.
inline constexpr std::string_view kNewPrompt = "new-prompt";
inline constexpr std::string_view kSamePrompt = "same-prompt";
// The server rests for this long before each request, and its idle memory is sampled then.
inline constexpr Nanos kIdleWindow = 300 * kMillisecond;

// The peak of each kind of memory. The kinds overlap, so they are never added up.
struct MemoryUse {
  Count heap_bytes;
  Count mapped_bytes;
  Count page_cache_bytes;
  Count gpu_bytes;
};
BOOST_DESCRIBE_STRUCT(MemoryUse, (), (heap_bytes, mapped_bytes, page_cache_bytes, gpu_bytes))

struct LatencyFigures {
  std::string name;
  MaybeText skipped;
  std::int64_t requests = 0;
  std::int64_t ok = 0;
  std::optional<Spread> ttfc_s;
  std::optional<Spread> first_thinking_s;
  std::optional<Spread> client_total_s;
  std::optional<Spread> generation_tokens_s;
  std::optional<Spread> stream_tok_s;
  std::optional<Spread> characters_s;
  std::optional<Spread> load_s;
  std::optional<Spread> prompt_s;
  std::optional<Spread> prompt_tokens;
  std::optional<Spread> cached_tokens;
  std::optional<Spread> completion_tokens;
  MemoryUse idle_memory;
  MemoryUse generating_memory;
  Count resident_bytes;  // as the server lists it
  Count resident_gpu_bytes;
  std::map<std::string, double> energy_wh;  // by scope
};
BOOST_DESCRIBE_STRUCT(LatencyFigures, (),
                      (name, skipped, requests, ok, ttfc_s, first_thinking_s, client_total_s, generation_tokens_s,
                       stream_tok_s, characters_s, load_s, prompt_s, prompt_tokens, cached_tokens, completion_tokens,
                       idle_memory, generating_memory, resident_bytes, resident_gpu_bytes, energy_wh))

struct LatencyRow : LatencyFigures, Efficiency {};
BOOST_DESCRIBE_STRUCT(LatencyRow, (LatencyFigures, Efficiency), ())

struct LatencyFindings {
  std::map<std::string, double> energy_wh;  // of all the timed requests, by scope
};
BOOST_DESCRIBE_STRUCT(LatencyFindings, (), (energy_wh))

// What the derivation reads of Run::settings.
struct LatencySettings {
  MaybeText cold_skipped;  // why the cold condition was skipped
  bool power_log = false;
};
BOOST_DESCRIBE_STRUCT(LatencySettings, (), (cold_skipped, power_log))

// The line that --jsonl prints for one request.
json::object latency_line(const Request& request);

}  // namespace tokdyno
