#include "checks/conditions.hpp"
#include "checks/requests.hpp"
#include "checks/sole_client.hpp"
#include "checks/witnesses.hpp"
#include "kinds/load/kind.hpp"
#include "kinds/load/results.hpp"

namespace tokdyno {
namespace {

Check check_reuse(const std::vector<TurnRow>& turns, bool context_is_full, Run& run) {
  if (turns.size() < 2) {
    if (!context_is_full) return {"reuse", Verdict::unknown, "There was no second turn."};
    return {"reuse", Verdict::fail,
            "Only one turn fits the context. Give the server a longer one, or lower --prompt-tokens."};
  }
  std::int64_t known = 0;
  std::int64_t reread = 0;
  for (std::size_t i = 1; i < turns.size(); ++i) {
    if (!turns[i].cached_tokens || !turns[i - 1].prompt_tokens) continue;
    ++known;
    const bool reused_under_half = 2 * *turns[i].cached_tokens < *turns[i - 1].prompt_tokens;
    if (reused_under_half) ++reread;
  }
  if (known == 0) {
    run.unknown["Reuse"] =
        "the server does not count cached tokens. A wait that grows with the prompt means that it reads it again";
    return {"reuse", Verdict::unknown, "The server does not say how much of a prompt it reused."};
  }
  if (reread == 0) return {"reuse", Verdict::pass, "Each turn reused the conversation so far."};
  return {
      "reuse", Verdict::warn,
      fmt::format("In {} of {} the server read most of the conversation again, so the wait grows with it. Its "
                  "cache may be off, or the model (hybrid, or with a sliding window) or its template may defeat it.",
                  reread, counted(known, "later turn"))};
}

}  // namespace

void derive_agent(Run& run, const Raw& raw) {
  const Requests timed = timed_requests(raw);
  const Windows windows = windows_of(timed);
  const Traces traces(run, raw, windows);
  std::vector<TurnRow> turns;
  for (const Request* request : timed) {
    const ServerCounts& server = request->server;
    const Count before = turns.empty() ? 0 : turns.back().prompt_tokens;
    TurnRow& turn = turns.emplace_back();
    turn.name = request->row;
    turn.ok = request->ok() ? 1 : 0;
    if (request->ok() && !truncated(*request)) {
      static_cast<Efficiency&>(turn) = traces.efficiency(windows_of({request}), server.completion_tokens);
      turn.wait_ms = ttft_ms(*request);
      turn.prompt_tokens = server.prompt_tokens;
      if (before && server.prompt_tokens) turn.new_tokens = *server.prompt_tokens - *before;
      turn.cached_tokens = server.cached_tokens;
      if (server.cached_tokens) turn.reused_percent = divide(100 * *server.cached_tokens, server.prompt_tokens);
      if (long_enough(*request)) turn.decode_tok_s = divide(1000, tpot_ms(*request));
    }
  }
  const Count turns_that_fit = decode<LoadSettings>(run.settings).turns_that_fit;
  if (turns_that_fit) run.unknown[fmt::format("Turns after {}", *turns_that_fit)] = "the context is full";
  run.checks = {check_succeeded(timed),
                check_counts(timed),
                check_prompts_intact(timed, run.server),
                check_reuse(turns, turns_that_fit.has_value(), run),
                check_cap(timed),
                check_sole_client(raw, true),
                check_streamed(timed),
                check_client_lag(timed),
                check_thinking_off(timed, run)};
  derive_conditions(run, raw, traces, windows, energy_by_row(turns));
  check_witnesses(run, raw);
  run.results.set(std::move(turns));
}

}  // namespace tokdyno
