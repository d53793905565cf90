#include "figures/stream_row.hpp"

#include <numeric>

namespace tokdyno {
namespace {

Requests intact(const Requests& requests) {
  return only(requests, [](const Request& request) { return request.ok() && !truncated(request); });
}

Requests uncached(const Requests& requests, const CacheEvidence& cache) {
  return only(intact(requests), [&](const Request& request) { return !cache.was_hit(request); });
}

// Short answers stand in only where there are no others, and then a check has failed.
Requests for_decode_speed(const Requests& requests) {
  const Requests long_ones = only(intact(requests), long_enough);
  return long_ones.empty() ? intact(requests) : long_ones;
}

double sum_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

Count accepted_drafts(const Request& request) {
  if (request.server.accepted_drafts) return request.server.accepted_drafts;
  if (!request.before || !request.after || !request.before->accepted_drafts || !request.after->accepted_drafts)
    return std::nullopt;
  return *request.after->accepted_drafts - *request.before->accepted_drafts;
}

// Without a cached count the tokens that were read are not known, and neither is their rate.
Figure prompt_rate(const Requests& requests) {
  const Requests known =
      only(requests, [](const Request& request) { return uncached_tokens(request) && request.server.prompt_ns; });
  return divide(sum_of(values_of(known, uncached_tokens)),
                to_seconds(total_of(known, &ServerCounts::prompt_ns).value_or(0)));
}

}  // namespace

Figure accepted_per_step(const Requests& requests) {
  const Requests ok = only(requests, &Request::ok);
  const Values accepted = values_of(ok, accepted_drafts);
  const Count tokens = total_of(ok, &ServerCounts::completion_tokens);
  if (accepted.empty() || !tokens) return std::nullopt;
  // The first token of an answer comes from the prompt's step. Every later step gives one token and its accepted
  // drafts.
  const auto decoded = static_cast<double>(*tokens - std::ssize(ok));
  return divide(decoded, decoded - sum_of(accepted));
}

StreamFigures stream_figures(std::string name, const Requests& requests, const CacheEvidence& cache) {
  const Requests cold = uncached(requests, cache);
  StreamFigures figures{.name = std::move(name),
                        .requests = std::ssize(requests),
                        .ok = std::ssize(only(requests, &Request::ok)),
                        .ttft_ms = spread_of(values_of(cold, ttft_ms)),
                        .tpot_ms = spread_of(values_of(for_decode_speed(requests), tpot_ms)),
                        .e2e_tok_s = divide(total_of(cold, &ServerCounts::completion_tokens),
                                            sum_of(values_of(cold, last_token_ms)) / 1000),
                        .accepted_per_step = accepted_per_step(intact(requests))};
  if (figures.tpot_ms) figures.decode_tok_s = 1000 / figures.tpot_ms->mean;
  return figures;
}

StreamRow stream_row(std::string name, const Requests& requests, const CacheEvidence& cache, const Traces& traces) {
  const Requests cold = uncached(requests, cache);
  const Count tokens = total_of(cold, &ServerCounts::completion_tokens);
  const Windows windows = windows_of(cold);
  // Where a request that does not count ran beside those that do, its energy cannot be told from theirs.
  const Requests left_out = only(requests, [&](const Request& request) { return uncached({&request}, cache).empty(); });
  const bool apart = length_of(windows_of(requests)) == length_of(windows) + length_of(windows_of(left_out));
  StreamRow row{stream_figures(std::move(name), requests, cache),
                traces.efficiency(windows, apart ? tokens : std::nullopt)};
  row.first_answer_ms =
      spread_of(values_of(cold, [](const Request& request) { return waited_ms(request, request.first_answer_ns); }));
  row.first_thinking_ms =
      spread_of(values_of(cold, [](const Request& request) { return waited_ms(request, request.first_thinking_ns); }));
  row.prompt_tok_s = prompt_rate(cold);
  row.server_tpot_ms = mean_of(values_of(for_decode_speed(requests), server_tpot_ms));
  row.prompt_tokens = total_of(intact(requests), &ServerCounts::prompt_tokens);
  row.completion_tokens = total_of(intact(requests), &ServerCounts::completion_tokens);
  return row;
}

}  // namespace tokdyno
