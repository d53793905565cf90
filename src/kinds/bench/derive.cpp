#include "figures/request.hpp"
#include "kinds/bench/kind.hpp"

namespace tokdyno {
namespace {

// The rounds of one launch are more alike than two launches are, so no interval is narrower than this share.
constexpr double kLeastMargin = 0.01;

// How much one round of a test differs from the next, as a share of their mean, over all the depths together.
double usual_scatter(const std::vector<Values>& rounds_by_depth) {
  double squares = 0;
  double degrees_of_freedom = 0;
  for (const Values& rounds : rounds_by_depth) {
    const Figure scatter = divide(sd_of(rounds), mean_of(rounds));
    if (!scatter) continue;
    const auto degrees = static_cast<double>(rounds.size() - 1);
    squares += *scatter * *scatter * degrees;
    degrees_of_freedom += degrees;
  }
  return std::sqrt(divide(squares, degrees_of_freedom).value_or(0));
}

// Sampling stops as soon as the rounds agree, which a few of them may do by luck. So an interval is never narrower than
// it would be with the scatter of all the depths.
std::optional<Interval> honest_interval(const Values& rounds, double scatter) {
  const auto plain = interval_of_mean(rounds);
  if (!plain) return std::nullopt;
  constexpr double kNormal95 = 1.96;
  const double mean = *mean_of(rounds);
  const double by_scatter = kNormal95 * scatter * mean / std::sqrt(static_cast<double>(rounds.size()));
  const double margin = std::max({plain->high - mean, by_scatter, kLeastMargin * mean});
  return Interval{std::max(0.0, mean - margin), mean + margin};
}

void add_intervals(std::vector<BenchRow>& rows, const std::vector<Values>& rounds_by_depth,
                   std::optional<Interval> BenchRow::* interval) {
  const double scatter = usual_scatter(rounds_by_depth);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].*interval = honest_interval(rounds_by_depth[i], scatter);
}

Figure load_seconds(const Run& run, const Raw& raw) {
  if (run.launch) return run.launch->load_s;
  if (raw.requests.empty() || !raw.requests.front().ok() || flag_at(run.settings, "was_loaded") != false)
    return std::nullopt;
  const Request& first = raw.requests.front();
  return to_seconds(first.server.load_ns.value_or(first.chunk_ns.front() - first.server.prompt_ns.value_or(0)));
}

BenchFindings bench_findings(const Run& run, const Raw& raw) {
  BenchFindings findings{.load_s = load_seconds(run, raw)};
  if (run.telemetry) {
    findings.vram_bytes = run.telemetry->peak_vram_bytes;
    findings.ram_bytes = run.telemetry->peak_ram_bytes();
  }
  for (const SensorInfo& sensor : run.sensors) {
    if (sensor.gpu && sensor.idle)
      findings.start_temperature_c = std::max(findings.start_temperature_c, sensor.idle->temperature_c);
  }
  return findings;
}

}  // namespace

void derive_bench(Run& run, const Raw& raw) {
  const auto settings = decode<DepthSettings>(run.settings);
  const std::vector<DepthRow> tests = derive_served_ladder(run, raw, kBenchRules);
  std::vector<BenchRow> rows;
  std::vector<Values> decode_rounds;
  std::vector<Values> prompt_rounds;
  std::vector<Values> wait_rounds;
  for (const DepthRow& writing : tests) {
    if (!writing.generates()) continue;
    const std::string reading_name = test_name(settings.prompt_tokens, 0, writing.depth);
    const auto reading = std::ranges::find(tests, reading_name, &DepthRow::name);
    BenchRow& row =
        rows.emplace_back(static_cast<const Efficiency&>(writing), fmt::format("d{}", writing.depth), writing.depth);
    row.decode_tok_s = writing.tok_s;
    row.decode_samples_tok_s = writing.samples_tok_s;
    if (reading != tests.end()) row.prompt_samples_tok_s = reading->samples_tok_s;
    row.prompt_tok_s = mean_of(row.prompt_samples_tok_s);
    row.context_tokens = writing.context_tokens;
    row.accepted_per_step = writing.accepted_per_step;
    wait_rounds.push_back(values_of(requests_of(raw, writing.name), ttft_ms));
    row.first_token_ms = mean_of(wait_rounds.back());
    decode_rounds.push_back(row.decode_samples_tok_s);
    prompt_rounds.push_back(row.prompt_samples_tok_s);
    if (!row.decode_tok_s) run.unknown[writing.name] = "none of its requests passed the checks";
    if (!row.prompt_tok_s) run.unknown.try_emplace(reading_name, "none of its requests passed the checks");
  }
  add_intervals(rows, decode_rounds, &BenchRow::decode_interval);
  add_intervals(rows, prompt_rounds, &BenchRow::prompt_interval);
  add_intervals(rows, wait_rounds, &BenchRow::first_token_interval);
  for (const std::int64_t depth : settings.skipped_depths)
    run.unknown[fmt::format("d{}", depth)] = "it does not fit the context";
  for (const std::int64_t depth : decode<BenchSettings>(run.settings).too_slow_depths)
    run.unknown[fmt::format("d{}", depth)] = "this machine is too slow to reach it within the budget; raise --budget";
  run.results.set(std::move(rows));
  run.findings.set(bench_findings(run, raw));
}

const BenchRow* shallowest_row(const Run& run) {
  const std::vector<BenchRow>& rows = rows_of<BenchRow>(run);
  return !rows.empty() && rows.front().depth == 0 ? &rows.front() : nullptr;
}

}  // namespace tokdyno
