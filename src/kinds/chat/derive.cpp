#include "checks/conditions.hpp"
#include "checks/requests.hpp"
#include "checks/sole_client.hpp"
#include "checks/witnesses.hpp"
#include "kinds/chat/kind.hpp"
#include "kinds/chat/results.hpp"

namespace tokdyno {
namespace {

ChatRow chat_row(std::string_view pass, const Requests& requests, const CacheEvidence& cache, const Traces& traces) {
  ChatRow row{stream_row(std::string(pass), requests, cache, traces)};
  for (const Requests& kind : grouped(requests, &Request::label)) {
    StreamFigures& figures = row.by_kind.emplace_back(stream_figures(kind.front()->label, kind, cache));
    // A kind of prompt whose answers were all short gets no speed.
    if (only(kind, long_enough).empty()) {
      figures.decode_tok_s.reset();
      figures.e2e_tok_s.reset();
    }
    if (!figures.decode_tok_s) figures.tpot_ms.reset();
  }
  const auto rounds = grouped(requests, &Request::round);
  row.rounds_tok_s = collect(rounds, [&](const Requests& round) {
    return round.size() == rounds.front().size() ? stream_figures("", round, cache).decode_tok_s : std::nullopt;
  });
  row.decode_interval = interval_of_mean(row.rounds_tok_s);
  return row;
}

}  // namespace

const ChatRow* find_pass(const Run& run, std::string_view pass) {
  const std::vector<ChatRow>& rows = rows_of<ChatRow>(run);
  const auto found = std::ranges::find(rows, pass, &ChatRow::name);
  return found != rows.end() ? &*found : nullptr;
}

void derive_chat(Run& run, const Raw& raw) {
  const Requests timed = timed_requests(raw);
  const Windows windows = windows_of(timed);
  const Traces traces(run, raw, windows);
  const CacheEvidence cache(run.server, raw);
  std::vector<ChatRow> rows;
  for (const std::string_view pass : {kDefaultPass, kGreedyPass})
    rows.push_back(chat_row(pass, requests_of(raw, pass), cache, traces));
  run.checks = {check_succeeded(timed),     check_counts(timed),
                cache.check(timed),         check_prompts_intact(timed, run.server),
                check_cap(timed),           check_sole_client(raw, /*sequential=*/true),
                check_answer_length(timed), check_streamed(timed),
                check_client_lag(timed),    check_thinking_off(timed, run),
                check_text(timed)};
  const Requests failed = only(requests_of(raw, kWarmUp), std::not_fn(&Request::ok));
  if (!failed.empty() && std::ranges::any_of(timed, &Request::ok)) {
    run.checks.push_back({"warm_up", Verdict::warn, "A warm-up request failed: " + explain_failure(*failed.front())});
  }
  derive_conditions(run, raw, traces, windows, energy_by_row(rows));
  check_witnesses(run, raw);
  run.results.set(std::move(rows));
}

}  // namespace tokdyno
