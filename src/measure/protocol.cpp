#include "measure/protocol.hpp"

namespace tokdyno {

void note_departures(Run& run, const Options& options, std::int64_t standard_max_tokens, std::int64_t standard_warmup) {
  const std::int64_t max_tokens = options.max_tokens.value_or(standard_max_tokens);
  const std::int64_t warmup = options.warmup.value_or(standard_warmup);
  run.settings["max_tokens"] = max_tokens;
  run.settings["warmup_rounds"] = warmup;
  if (max_tokens != standard_max_tokens) run.departures.push_back("answers of up to " + counted(max_tokens, "token"));
  if (warmup != standard_warmup) run.departures.push_back(counted(warmup, "warm-up round"));
  if (options.extra_body.empty()) return;
  run.settings["extra_body"] = options.extra_body;
  run.departures.emplace_back("extra request fields");
}

}  // namespace tokdyno
