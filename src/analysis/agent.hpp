#pragma once

#include "analysis/energy.hpp"

namespace tokdyno {

// One turn of an agent session.
struct TurnRow : Efficiency {
  std::string name;
  std::int64_t requests = 1;
  std::int64_t ok = 0;
  Figure wait_ms;
  Count prompt_tokens;
  Count new_tokens;  // since the last turn's prompt
  Count cached_tokens;
  Figure reused_percent;
  Figure decode_tok_s;
};
BOOST_DESCRIBE_STRUCT(TurnRow, (Efficiency),
                      (name, requests, ok, wait_ms, prompt_tokens, new_tokens, cached_tokens, reused_percent,
                       decode_tok_s))

void derive_agent(Run& run, const Raw& raw);

}  // namespace tokdyno
