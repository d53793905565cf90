#include "checks/conditions.hpp"
#include "checks/disturbance.hpp"
#include "checks/requests.hpp"
#include "checks/server_timing.hpp"
#include "checks/sole_client.hpp"
#include "checks/steadiness.hpp"
#include "checks/witnesses.hpp"
#include "figures/cache.hpp"
#include "kinds/ab/kind.hpp"
#include "kinds/ab/results.hpp"
#include "view/measures.hpp"

namespace tokdyno {
namespace {

// An interval is widened by this share on each side, for the error of tokdyno's own timing.
constexpr double kOwnTimingError = 0.001;

// The timed requests of A and of B, for the prompts that all four turns answered at length.
using Block = std::array<Requests, 2>;

std::vector<Block> blocks_of(const Raw& raw) {
  std::map<int, std::map<std::string, Requests>> by_prompt;
  for (const Request* request : timed_requests(raw)) {
    if (long_enough(*request) && !truncated(*request) && tpot_ms(*request))
      by_prompt[request->round / kTurnsInABlock][request->label].push_back(request);
  }
  std::vector<Block> blocks;
  for (const auto& [number, prompts] : by_prompt) {
    Block block;
    for (const auto& [prompt, requests] : prompts) {
      if (requests.size() != kTurnsInABlock) continue;
      for (const Request* request : requests) block[request->row == kSideB ? 1 : 0].push_back(request);
    }
    if (!block[0].empty()) blocks.push_back(std::move(block));
  }
  return blocks;
}

Figure figure_of(const Requests& requests, std::string_view metric) {
  if (metric == "ttft_ms") return mean_of(values_of(requests, ttft_ms));
  if (metric == "decode_tok_s") return divide(1000, mean_of(values_of(requests, tpot_ms)));
  // The prompt speed is taken by tokdyno's clock on both sides, since engines time a prompt in different ways.
  const Values tokens = values_of(requests, [](const Request& request) { return request.server.prompt_tokens; });
  const Figure wait_s = divide(figure_of(requests, "ttft_ms"), 1000);
  return divide(mean_of(tokens), wait_s);
}

struct Paired {
  std::array<Values, 2> sides;
  Values log_ratios;
};

Paired pair_up(const std::vector<Block>& blocks,
               const std::function<Figure(const Requests&, std::size_t side)>& measure) {
  Paired paired;
  for (const Block& block : blocks) {
    const Figure a = measure(block[0], 0);
    const Figure b = measure(block[1], 1);
    if (!(a > 0 && b > 0)) continue;
    paired.sides[0].push_back(*a);
    paired.sides[1].push_back(*b);
    paired.log_ratios.push_back(std::log(*b / *a));
  }
  return paired;
}

// Each turn may have had an engine of its own, with counters of its own.
Check check_each_turn_alone(const Raw& side) {
  std::map<int, Raw> turns;
  for (const Request& request : side.requests) turns[request.round].requests.push_back(request);
  Check worst{"sole_client", Verdict::unknown, "No request was timed."};
  for (const auto& [turn, raw] : turns) {
    if (!timed_requests(raw).empty() && worst.result != Verdict::fail) worst = check_sole_client(raw, true);
  }
  return worst;
}

void check_side(Run& run, const Raw& raw, const AbSettings& settings, std::size_t index, const Traces& traces) {
  Run side = settings.sides[index];
  const std::string& order = settings.order;
  Raw own;
  for (const Request& request : raw.requests) {
    if (request.round < 0 || std::cmp_greater_equal(request.round, order.size())) continue;
    const char side_of_turn = order[static_cast<std::size_t>(request.round)];
    if (side_of_turn == kAbSides[index].front()) own.requests.push_back(request);
  }
  const Requests timed = timed_requests(own);
  side.method = run.method;
  side.sensors = run.sensors;
  side.checks = {check_succeeded(timed),
                 check_counts(timed),
                 CacheEvidence(side.server, own).check(timed),
                 check_prompts_intact(timed, side.server),
                 check_each_turn_alone(own),
                 check_answer_length(timed),
                 check_streamed(timed),
                 check_client_lag(timed),
                 check_text(timed)};
  derive_conditions(side, raw, traces, windows_of(timed), {});
  if (run.method >= 2) {
    // The order of the turns cancels a steady load on the machine.
    side.checks.push_back(as_warning(check_quiet_machine(side, watched_work(own))));
    side.checks.push_back(check_server_timing(timed, own));
    side.checks.push_back(check_steady(timed, side.server));
  }
  for (Check& check : side.checks)
    run.checks.push_back({fmt::format("{}_{}", kAbSides[index], check.name), check.result,
                          fmt::format("{}: {}", upper(kAbSides[index]), check.detail)});
  run.throttled = std::max(run.throttled, side.throttled);
}

std::string time_needed(double seconds) {
  const double whole_minutes = std::ceil(seconds / 60) * 60;
  return fmt::format("That needs about {}: give --max-time {:.0f}.", format_duration(whole_minutes), whole_minutes);
}

// `seconds` is how long the run took.
Check check_precision(const std::optional<AbRatio>& ratio, double wanted, std::size_t blocks, double seconds) {
  if (!ratio || !ratio->low) {
    constexpr double kLeastBlocks = 4;
    // With no whole block, all that is known is that one takes longer than this run did.
    const double block_seconds = seconds / std::max(0.5, static_cast<double>(blocks));
    return {"precision", Verdict::fail,
            fmt::format("An interval takes 4 whole blocks, and there was time for {}. {}", blocks,
                        time_needed((kLeastBlocks + 1) * block_seconds))};
  }
  if (ratio->within(wanted))
    return {"precision", Verdict::pass, fmt::format("The ratio is known to {:g}%.", 100 * wanted)};
  // An interval narrows with the square root of the time.
  const double margin = *ratio->high / ratio->estimate - 1;
  return {"precision", Verdict::warn,
          fmt::format("Time ran out at ±{:.1f}%, short of the {:g}% asked for. {} The interval holds all the same.",
                      100 * margin, 100 * wanted, time_needed(seconds * std::pow(margin / wanted, 2)))};
}

}  // namespace

std::optional<Interval> anytime_interval(std::span<const double> values) {
  constexpr double kRisk = 0.05;
  constexpr double kPrior = 0.25;  // the weight of the mixture, in values; it makes the interval tight after some tens
  const auto count = static_cast<double>(values.size());
  const double level = std::pow(kRisk * kRisk * kPrior / (count + kPrior), 1 / count);
  const double room = level * (count + kPrior) - kPrior;
  if (values.size() < 4 || room <= 0) return std::nullopt;
  const double margin = *sd_of(values) * std::sqrt((count - 1) / count * (count + kPrior) * (1 - level) / room);
  return Interval{*mean_of(values) - margin, *mean_of(values) + margin};
}

std::string_view AbRatio::verdict(bool higher_is_better) const {
  if (!low || !high || (*low <= 1 && *high >= 1)) return kTooClose;
  return (*low > 1) == higher_is_better ? kSideB : kSideA;
}

std::optional<AbRatio> ratio_of_blocks(const Values& log_ratios) {
  if (log_ratios.empty()) return std::nullopt;
  const auto interval = anytime_interval(log_ratios);
  const double estimate = std::exp(*mean_of(log_ratios));
  if (!interval) return AbRatio{estimate};
  return AbRatio{estimate, std::exp(interval->low - kOwnTimingError), std::exp(interval->high + kOwnTimingError)};
}

std::optional<AbRatio> ab_ratio_so_far(const Raw& raw, std::string_view metric) {
  const auto measure = [&](const Requests& requests, std::size_t /*side*/) { return figure_of(requests, metric); };
  return ratio_of_blocks(pair_up(blocks_of(raw), measure).log_ratios);
}

const AbRow* find_metric(const Run& run, std::string_view metric) {
  const std::vector<AbRow>& rows = rows_of<AbRow>(run);
  const auto found = std::ranges::find(rows, metric, &AbRow::name);
  return found != rows.end() ? &*found : nullptr;
}

void derive_ab(Run& run, const Raw& raw) {
  const auto settings = decode<AbSettings>(run.settings);
  if (settings.sides.size() != 2) refuse("the run does not have two sides");
  const std::array traces{Traces(run, raw, windows_of(requests_of(raw, kSideA))),
                          Traces(run, raw, windows_of(requests_of(raw, kSideB)))};
  const bool both_here = settings.sides[0].server.local && settings.sides[1].server.local;
  const std::vector<Block> blocks = blocks_of(raw);

  std::vector<AbRow> rows;
  for (const std::string metric : {"decode_tok_s", "ttft_ms", "prompt_tok_s", "tokens_per_joule"}) {
    const bool is_energy = metric == "tokens_per_joule";
    const Paired paired = pair_up(blocks, [&](const Requests& requests, std::size_t side) -> Figure {
      if (!is_energy) return figure_of(requests, metric);
      if (!both_here) return std::nullopt;
      const Count tokens = total_of(requests, &ServerCounts::completion_tokens);
      return traces.at(side).efficiency(windows_of(requests), tokens).tokens_per_joule;
    });
    const auto ratio = ratio_of_blocks(paired.log_ratios);
    if (!ratio) {
      run.unknown[metric] = is_energy ? "both sides must work on a readable GPU of this machine, for 0.5 s a block"
                                      : "no block was completed";
      continue;
    }
    rows.push_back({.name = metric,
                    .a = mean_of(paired.sides[0]),
                    .b = mean_of(paired.sides[1]),
                    .ratio = *ratio,
                    .verdict = std::string(ratio->verdict(measure_named(metric).higher_is_better)),
                    .blocks = std::ssize(paired.log_ratios)});
  }
  run.results.set(std::move(rows));

  for (const std::size_t side : {0U, 1U}) check_side(run, raw, settings, side, traces.at(side));
  if (run.throttled == true) run.tags.emplace_back("throttled");
  run.checks.push_back(check_precision(ab_ratio_so_far(raw, settings.stop_by), settings.precision, blocks.size(),
                                       run.duration_s.value_or(0)));
  if (settings.steady == false)
    run.checks.push_back(
        {"steady_heat", Verdict::warn,
         "The GPU was still warming when the timing began. The order of the turns cancels most of that."});
}

}  // namespace tokdyno
