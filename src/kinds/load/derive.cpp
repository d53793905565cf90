#include "checks/conditions.hpp"
#include "checks/disturbance.hpp"
#include "checks/requests.hpp"
#include "checks/server_timing.hpp"
#include "checks/sole_client.hpp"
#include "kinds/load/kind.hpp"
#include "kinds/load/results.hpp"

namespace tokdyno {
namespace {

std::int64_t peak_concurrency(const Requests& requests) {
  std::vector<std::pair<Nanos, int>> changes;  // at one instant, an end sorts before a start
  for (const Request* request : requests) {
    changes.insert(changes.end(), {{request->sent_ns, +1}, {request->sent_ns + request->total_ns, -1}});
  }
  std::ranges::sort(changes);
  std::int64_t open = 0;
  std::int64_t peak = 0;
  for (const auto& [time, change] : changes) {
    open += change;
    peak = std::max(peak, open);
  }
  return peak;
}

// Returns the requests whose timing can be checked. Among other streams a first token waits in the queue, so there only
// the server's own clock can show that it was held back.
Requests with_checkable_timing(const Requests& requests) {
  Requests found;
  for (const Requests& level : grouped(requests, &Request::row)) {
    const Requests checkable = peak_concurrency(level) == 1 ? level : only(level, server_tpot_ms);
    found.insert(found.end(), checkable.begin(), checkable.end());
  }
  return found;
}

std::vector<WatchedWork> watched_levels(const Requests& requests, const Raw& raw) {
  std::vector<WatchedWork> work;
  for (const LoadLevel& level : raw.levels) {
    if (std::ranges::count(requests, level.name, &Request::row) > 0) work.push_back({level.name, level.machine});
  }
  return work;
}

std::vector<Check> level_checks(const Requests& requests, const Run& run, const Raw& raw, const CacheEvidence& cache) {
  std::vector<Check> checks{check_succeeded(requests), check_counts(requests),
                            cache.check(requests),     check_prompts_intact(requests, run.server),
                            check_cap(requests),       check_answer_length(requests),
                            check_streamed(requests),  check_client_lag(requests)};
  // The remaining checks apply from version 2 of the method.
  if (run.method < 2) return checks;
  checks.push_back(check_quiet_machine(run, watched_levels(requests, raw)));
  checks.push_back(check_server_timing(with_checkable_timing(requests), raw));
  return checks;
}

// Why tokdyno, and not the server, may have set the level's pace; empty if it did not.
std::string client_limit(const LoadRow& row, const Requests& requests) {
  if (row.client_cpu_percent > 90) return fmt::format("it used {:.0f}% of a core", *row.client_cpu_percent);
  const Figure late_ms = mean_of(values_of(requests, [](const Request& request) {
    return request.ok() && request.planned_ns ? in_ms(request.sent_ns - *request.planned_ns) : std::nullopt;
  }));
  if (row.ttft_ms && late_ms > std::max(2.0, row.ttft_ms->mean / 20))
    return fmt::format("it connected and sent {:.0f} ms after the plan, on average", *late_ms);
  return "";
}

Check check_levels(const Strings& failures, bool some_level_is_valid) {
  if (failures.empty()) return {"levels", Verdict::pass, "No level failed a check."};
  return {"levels", some_level_is_valid ? Verdict::warn : Verdict::fail, join(failures, "\n")};
}

Check check_client_load(const Strings& limits) {
  if (limits.empty()) return {"client_load", Verdict::pass, "tokdyno kept up with every level."};
  return {"client_load", Verdict::warn,
          "tokdyno may be the bottleneck, and the server faster than shown: " + join(limits, "; ") +
              ". Give it a core of its own, or another machine."};
}

bool within_limit(const std::optional<Spread>& spread, double limit) {
  return spread && spread->p90.value_or(spread->max) <= limit;
}

LoadRow load_row(const LoadLevel& level, const Requests& requests, const CacheEvidence& cache, const Traces& traces) {
  LoadRow row{stream_row(level.name, requests, cache, traces)};
  row.errors = row.requests - row.ok;
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return row;
  const Request* earliest = std::ranges::min(requests, {}, [](const Request* request) { return start_of(*request); });
  const Nanos span = windows_of(requests).back().end - start_of(*earliest);
  Nanos open_time = 0;
  for (const Request* request : requests) open_time += request->total_ns;
  const bool sound =
      std::ranges::none_of(ok, [&](const Request* request) { return truncated(*request) || cache.was_hit(*request); });
  if (sound) {
    row.total_tok_s = per_second(row.completion_tokens, span);
    row.requests_per_s = per_second(row.ok, span);
    row.latency_ms = spread_of(values_of(ok, last_token_ms));
  }
  row.peak_concurrency = peak_concurrency(requests);
  row.mean_concurrency = divide(open_time, span);
  if (level.client_cpu_ns) row.client_cpu_percent = divide(100 * *level.client_cpu_ns, span);
  return row;
}

}  // namespace

void derive_load(Run& run, const Raw& raw) {
  const LatencyGoal goal = decode<LoadSettings>(run.settings).goal;
  const Requests timed = timed_requests(raw);
  const Traces traces(run, raw, windows_of(timed));
  const CacheEvidence cache(run.server, raw);
  Requests sound;
  Strings failures;
  Strings limits;
  std::vector<LoadRow> rows;
  LoadFindings findings;
  for (const LoadLevel& level : raw.levels) {
    const Requests requests = requests_of(raw, level.name);
    LoadRow row = load_row(level, requests, cache, traces);
    if (level.problem) row.problems.push_back(*level.problem);
    for (const Check& check : level_checks(requests, run, raw, cache)) {
      if (check.result == Verdict::fail) row.problems.push_back(check.detail);
    }
    if (const std::string limit = client_limit(row, requests); !limit.empty())
      limits.push_back(fmt::format("at {} {}", level.name, limit));
    row.valid = row.problems.empty();
    if (row.valid) {
      sound.insert(sound.end(), requests.begin(), requests.end());
      row.meets_goal = within_limit(row.ttft_ms, goal.ttft_ms) && within_limit(row.tpot_ms, goal.tpot_ms);
      if (*row.meets_goal) findings.highest_level_in_goal = level.name;  // levels go upward
    } else {
      failures.push_back(fmt::format("Level {} failed. {}", level.name, row.problems.front()));
    }
    rows.push_back(std::move(row));
  }

  // A failed level spoils its own row. The run's checks are of the other levels, if there are any.
  const Requests& judged = sound.empty() ? timed : sound;
  run.checks = level_checks(judged, run, raw, cache);
  run.checks.insert(run.checks.begin(), check_levels(failures, !sound.empty()));
  run.checks.push_back(check_client_load(limits));
  run.checks.insert(run.checks.end(),
                    {check_sole_client(raw, false), check_thinking_off(judged, run), check_text(judged)});
  if (!failures.empty() && !sound.empty()) run.tags.emplace_back("failed level");
  derive_conditions(run, raw, traces, windows_of(timed), energy_by_row(rows));
  run.results.set(std::move(rows));
  run.findings.set(std::move(findings));
}

}  // namespace tokdyno
