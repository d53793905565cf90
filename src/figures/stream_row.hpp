#pragma once

#include "figures/cache.hpp"
#include "figures/energy.hpp"

namespace tokdyno {

// The figures of a set of streamed requests.
struct StreamFigures {
  std::string name;
  std::int64_t requests = 0;
  std::int64_t ok = 0;
  std::optional<Spread> ttft_ms;
  std::optional<Spread> tpot_ms;
  Figure decode_tok_s;
  Figure e2e_tok_s;
  Figure accepted_per_step;
};
BOOST_DESCRIBE_STRUCT(StreamFigures, (),
                      (name, requests, ok, ttft_ms, tpot_ms, decode_tok_s, e2e_tok_s, accepted_per_step))

struct StreamRow : StreamFigures, Efficiency {
  std::optional<Spread> first_answer_ms;
  std::optional<Spread> first_thinking_ms;
  Figure prompt_tok_s;    // by the server's clock
  Figure server_tpot_ms;  // the server's own account of tpot_ms.mean
  Count prompt_tokens;
  Count completion_tokens;
};
BOOST_DESCRIBE_STRUCT(StreamRow, (StreamFigures, Efficiency),
                      (first_answer_ms, first_thinking_ms, prompt_tok_s, server_tpot_ms, prompt_tokens,
                       completion_tokens))

// Failed and truncated requests feed no figure, and cached ones no figure that includes the prompt's time.
StreamFigures stream_figures(std::string name, const Requests& requests, const CacheEvidence& cache);
StreamRow stream_row(std::string name, const Requests& requests, const CacheEvidence& cache, const Traces& traces);

// Tokens a decode step, under speculation.
Figure accepted_per_step(const Requests& requests);

}  // namespace tokdyno
