#include "analysis/chat.hpp"

#include <algorithm>

#include "analysis/checks.hpp"
#include "analysis/company.hpp"
#include "analysis/conditions.hpp"
#include "analysis/witnesses.hpp"

namespace tokdyno {
namespace {

ChatRow chat_row(std::string_view pass, const Requests& requests, const CacheEvidence& cache, const Traces& traces) {
  ChatRow row{stream_row(std::string(pass), requests, cache, traces)};
  for (const Requests& kind : grouped(requests, &Request::label)) {
    row.by_kind.push_back(stream_figures(kind.front()->label, kind, cache));
    // The pass's speed leaves short answers out, and so does each of its parts.
    if (only(kind, long_enough).empty()) row.by_kind.back().decode_tok_s = row.by_kind.back().e2e_tok_s = std::nullopt;
    if (!row.by_kind.back().decode_tok_s) row.by_kind.back().tpot_ms.reset();
  }
  const auto rounds = grouped(requests, &Request::round);
  row.rounds_tok_s = collect(rounds, [&](const Requests& round) {
    return round.size() == rounds.front().size() ? stream_figures("", round, cache).decode_tok_s : std::nullopt;
  });
  row.decode_interval = interval_of_mean(row.rounds_tok_s);
  return row;
}

}  // namespace

void derive_chat(Run& run, const Raw& raw) {
  const Requests timed = timed_requests(raw);
  const Windows windows = windows_of(timed);
  const Traces traces(run, raw, windows);
  const CacheEvidence cache(run.server, raw);
  for (const std::string_view pass : kChatPasses) {
    run.results.push_back(encode(chat_row(pass, requests_of(raw, pass), cache, traces)));
  }
  run.checks = {check_succeeded(timed),     check_counts(timed),
                cache.check(timed),         check_prompts_intact(timed, run.server),
                check_cap(timed),           check_sole_client(raw, true),
                check_answer_length(timed), check_streamed(timed),
                check_client_lag(timed),    check_thinking_off(timed, run),
                check_text(timed)};
  if (const Requests failed = only(requests_of(raw, kWarmUp), std::not_fn(&Request::ok));
      !failed.empty() && !only(timed, &Request::ok).empty()) {
    run.checks.push_back({"warm_up", Verdict::warn, "A warm-up request failed: " + explain_failure(*failed.front())});
  }
  derive_conditions(run, raw, traces, windows);
  check_witnesses(run, raw);
}

}  // namespace tokdyno
