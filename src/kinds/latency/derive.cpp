#include <numeric>

#include "checks/conditions.hpp"
#include "checks/requests.hpp"
#include "checks/sole_client.hpp"
#include "checks/witnesses.hpp"
#include "figures/cache.hpp"
#include "kinds/latency/kind.hpp"
#include "kinds/latency/results.hpp"

namespace tokdyno {
namespace {

// Smart plugs report every few seconds. Slower than this, a meter cannot follow single requests.
constexpr Nanos kLongestMeterGap = 15 * kSecond;

Figure seconds_if_ok(const Request& request, const Count& time) {
  return request.ok() ? divide(time, kSecond) : std::nullopt;
}
Figure ttfc_s(const Request& request) { return seconds_if_ok(request, request.first_answer_ns); }
Figure first_thinking_s(const Request& request) { return seconds_if_ok(request, request.first_thinking_ns); }
Figure client_total_s(const Request& request) { return seconds_if_ok(request, request.total_ns); }
Figure stream_tok_s(const Request& request) { return divide(1000, tpot_ms(request)); }

// The server's count over its duration. That duration leaves out the first token, so one token has no rate.
Figure generation_tokens_s(const Request& request) {
  return request.ok() && request.server.completion_tokens > 1
             ? per_second(request.server.completion_tokens, request.server.decode_ns)
             : std::nullopt;
}

// The characters a second of all that was streamed, thinking too, after the first chunk.
Figure characters_s(const Request& request) {
  if (!request.ok() || request.chunk_ns.empty() || (request.server.completion_tokens && !tpot_ms(request)))
    return std::nullopt;
  // Chunks that arrived together with the first are left out with it.
  const auto first_chunks = std::ranges::count(request.chunk_ns, request.chunk_ns.front());
  const std::int64_t characters =
      std::accumulate(request.chunk_characters.begin() + first_chunks, request.chunk_characters.end(), std::int64_t{0});
  return per_second(characters, request.chunk_ns.back() - request.chunk_ns.front());
}

MemoryUse peak_memory(const Raw& raw, const Traces& traces, const Windows& windows) {
  MemoryUse peak;
  for (const MemorySample& sample : raw.memory) {
    if (!within(windows, sample.at_ns)) continue;
    peak.heap_bytes = std::max(peak.heap_bytes, sample.heap_bytes);
    peak.mapped_bytes = std::max(peak.mapped_bytes, sample.mapped_bytes);
    peak.page_cache_bytes = std::max(peak.page_cache_bytes, sample.page_cache_bytes);
  }
  for (const auto& trace : traces.gpus_in_use()) {
    Count most;
    for (const SensorSample* sample : trace.samples) {
      if (sample->memory_bytes && within(windows, sample->at_ns))
        most = std::max(most, Count(*sample->memory_bytes + sample->gtt_bytes.value_or(0)));
    }
    if (most && trace.has_gap(&SensorSample::memory_bytes, windows)) {
      peak.gpu_bytes.reset();
      break;
    }
    if (most) peak.gpu_bytes = peak.gpu_bytes.value_or(0) + *most;
  }
  return peak;
}

std::map<std::string, double> watt_hours(const Raw& raw, const Traces& traces, const Windows& windows) {
  std::map<std::string, double> by_scope;
  const Efficiency sensed = traces.efficiency(windows, std::nullopt);
  if (sensed.gpu_energy) by_scope["GPU " + sensed.gpu_energy->scope] = sensed.gpu_energy->joules / 3600;
  if (sensed.cpu_energy) by_scope["CPU " + sensed.cpu_energy->scope] = sensed.cpu_energy->joules / 3600;
  std::vector<CurvePoint> watts;
  for (const WallSample& sample : raw.wall)
    watts.push_back({sample.at_ns, static_cast<double>(sample.power_mw) / 1000});
  if (const Figure joules = integrate(watts, windows, kLongestMeterGap)) by_scope["wall"] = *joules / 3600;
  return by_scope;
}

// Whether the model was loaded before a cold request, or not loaded before any other.
bool in_wrong_state(const Request& request) {
  return request.before && request.before->resident == (request.row == kColdModel);
}

LatencyRow latency_row(std::string_view condition, const Raw& raw, const Traces& traces, const CacheEvidence& cache) {
  const Requests all = requests_of(raw, condition);
  const Requests good = only(all, [&](const Request& request) {
    return request.ok() && !truncated(request) && !in_wrong_state(request) &&
           (condition != kNewPrompt || !cache.was_hit(request));
  });
  const auto spread = [&](auto get) { return spread_of(values_of(good, get)); };
  const auto server_seconds = [&](Count ServerCounts::* time) {
    return spread([&](const Request& request) { return divide(request.server.*time, kSecond); });
  };
  const auto server_count = [&](Count ServerCounts::* count) {
    return spread([&](const Request& request) { return request.server.*count; });
  };
  const Windows windows = windows_of(good);
  Windows rests;
  for (const Request* request : good) rests.push_back({request->sent_ns - kIdleWindow / 2, request->sent_ns});
  const Activity last = good.empty() ? Activity() : good.back()->after.value_or(Activity());
  return {{.name = std::string(condition),
           .requests = std::ssize(all),
           .ok = std::ssize(only(all, &Request::ok)),
           .ttfc_s = spread(ttfc_s),
           .first_thinking_s = spread(first_thinking_s),
           .client_total_s = spread(client_total_s),
           .generation_tokens_s = spread(generation_tokens_s),
           .stream_tok_s = spread(stream_tok_s),
           .characters_s = spread(characters_s),
           .load_s = server_seconds(&ServerCounts::load_ns),
           .prompt_s = server_seconds(&ServerCounts::prompt_ns),
           .prompt_tokens = server_count(&ServerCounts::prompt_tokens),
           .cached_tokens = server_count(&ServerCounts::cached_tokens),
           .completion_tokens = server_count(&ServerCounts::completion_tokens),
           .idle_memory = peak_memory(raw, traces, merged(rests)),
           .generating_memory = peak_memory(raw, traces, windows),
           .resident_bytes = last.resident_bytes,
           .resident_gpu_bytes = last.resident_gpu_bytes,
           .energy_wh = watt_hours(raw, traces, windows)},
          traces.efficiency(windows, total_of(good, &ServerCounts::completion_tokens))};
}

Check check_resident(const Requests& requests) {
  const Requests told =
      only(requests, [](const Request& request) { return request.ok() && request.before && request.before->resident; });
  if (told.empty()) return {"resident", Verdict::unknown, "The server does not list what it has loaded."};
  const Requests wrong = only(told, in_wrong_state);
  if (wrong.empty())
    return {"resident", Verdict::pass, "Before each request the model was loaded, or not, as its condition says."};
  return {
      "resident", Verdict::fail,
      fmt::format("Before a '{}' request the model was {}. Something else is using the server: stop it and run again.",
                  wrong.front()->row, wrong.front()->row == kColdModel ? "loaded" : "not loaded")};
}

}  // namespace

json::object latency_line(const Request& request) {
  const ServerCounts& server = request.server;
  return {{"condition", request.row},
          {"trial", request.round + 1},
          {"status", request.ok() ? "ok" : "error"},
          {"error", request.ok() ? nullptr : encode(request.error)},
          {"ttfc_s", encode(ttfc_s(request))},
          {"first_thinking_s", encode(first_thinking_s(request))},
          {"client_total_s", encode(client_total_s(request))},
          {"generation_tokens_s", encode(generation_tokens_s(request))},
          {"stream_tok_s", encode(stream_tok_s(request))},
          {"characters_s", encode(characters_s(request))},
          {"done_reason", request.finish_reason.empty() ? nullptr : encode(request.finish_reason)},
          {"prompt_eval_count", encode(server.prompt_tokens)},
          {"prompt_eval_cached_count", encode(server.cached_tokens)},
          {"prompt_eval_duration", encode(server.prompt_ns)},
          {"eval_count", encode(server.completion_tokens)},
          {"eval_duration", encode(server.decode_ns)},
          {"load_duration", encode(server.load_ns)},
          {"total_duration", encode(server.total_ns)}};
}

void derive_latency(Run& run, const Raw& raw) {
  const Requests timed = timed_requests(raw);
  const Windows windows = windows_of(timed);
  const Traces traces(run, raw, windows);
  // New input is new by its text, with the cache left on.
  const CacheEvidence cache({.cache_switch = false}, raw);
  const auto settings = decode<LatencySettings>(run.settings);
  std::vector<LatencyRow> rows;
  for (const std::string_view condition : {kColdModel, kNewPrompt, kSamePrompt})
    rows.push_back(latency_row(condition, raw, traces, cache));
  if (settings.cold_skipped) {
    rows.front().skipped = settings.cold_skipped;
    run.unknown["cold"] = *settings.cold_skipped;
  }
  const LatencyFindings findings{watt_hours(raw, traces, windows)};
  if (settings.power_log && !findings.energy_wh.contains("wall")) {
    run.unknown["Wall energy"] =
        "the power log does not cover the requests with a reading at least every 15 s. Check its clock and time zone";
  }
  // The first response is what this protocol is for, so a doubtful rate does not void it.
  run.checks = {check_succeeded(timed),
                as_warning(check_counts(timed)),
                cache.check(requests_of(raw, kNewPrompt)),
                check_resident(timed),
                check_prompts_intact(timed, run.server),
                check_cap(timed),
                check_sole_client(raw, true),
                as_warning(check_answer_length(timed)),
                as_warning(check_streamed(timed)),
                check_client_lag(timed),
                check_text(timed)};
  derive_conditions(run, raw, traces, windows, energy_by_row(rows));
  check_witnesses(run, raw);
  run.results.set(std::move(rows));
  run.findings.set(findings);
}

}  // namespace tokdyno
