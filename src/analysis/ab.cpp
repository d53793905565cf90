#include "analysis/ab.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cache.hpp"
#include "analysis/checks.hpp"
#include "analysis/company.hpp"
#include "analysis/conditions.hpp"
#include "analysis/disturbance.hpp"
#include "analysis/server_timing.hpp"
#include "analysis/steadiness.hpp"
#include "analysis/witnesses.hpp"

namespace tokdyno {
namespace {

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
      for (const Request* request : requests.size() == kTurnsInABlock ? requests : Requests())
        block[request->row == "b" ? 1 : 0].push_back(request);
    }
    if (!block[0].empty()) blocks.push_back(std::move(block));
  }
  return blocks;
}

Figure figure_of(const Requests& requests, std::string_view metric) {
  if (metric == "ttft_ms") return mean_of(values_of(requests, ttft_ms));
  if (metric == "decode_tok_s") return divide(1000, mean_of(values_of(requests, tpot_ms)));
  // By our clock on both sides, since engines time a prompt in different ways.
  return divide(mean_of(values_of(requests, [](const Request& request) { return request.server.prompt_tokens; })),
                divide(figure_of(requests, "ttft_ms"), 1000));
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

void check_side(Run& run, const Raw& raw, std::size_t index, const Traces& traces) {
  Run side = decode<Run>(at(run.settings, fmt::format("sides.{}", index)));
  const std::string_view order = text_at(run.settings, "order");
  Raw own;
  for (const Request& request : raw.requests) {
    if (std::cmp_less(request.round, order.size()) && request.round >= 0 &&
        order[static_cast<std::size_t>(request.round)] == kAbRows[index][0])
      own.requests.push_back(request);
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
  derive_conditions(side, raw, traces, windows_of(timed));
  if (run.method >= 2) {
    // The order of the turns cancels a steady load on the machine.
    side.checks.push_back(as_warning(check_quiet_machine(side, watched_work(own))));
    side.checks.push_back(check_server_timing(timed, own));
    side.checks.push_back(check_steady(timed, side.server));
  }
  for (Check& check : side.checks)
    run.checks.push_back({fmt::format("{}_{}", kAbRows[index], check.name), check.result,
                          fmt::format("{}: {}", "AB"[index], check.detail)});
  run.throttled = std::max(run.throttled, side.throttled);
}

}  // namespace

std::optional<Interval> anytime_interval(std::span<const double> values) {
  constexpr double kRisk = 0.05;
  constexpr double kPrior = 0.25;  // the weight of the mixture, in values; it makes the interval tight after some tens
  const auto n = static_cast<double>(values.size());
  const double level = std::pow(kRisk * kRisk * kPrior / (n + kPrior), 1 / n);
  const double room = level * (n + kPrior) - kPrior;
  if (values.size() < 4 || room <= 0) return std::nullopt;
  const double margin = *sd_of(values) * std::sqrt((n - 1) / n * (n + kPrior) * (1 - level) / room);
  return Interval{*mean_of(values) - margin, *mean_of(values) + margin};
}

std::string AbRatio::verdict(bool higher_is_better) const {
  if (!low || !high || (*low <= 1 && *high >= 1)) return "too-close";
  return (*low > 1) == higher_is_better ? "b" : "a";
}

std::optional<AbRatio> ratio_of_blocks(const Values& log_ratios) {
  if (log_ratios.empty()) return std::nullopt;
  const auto interval = anytime_interval(log_ratios);
  const double estimate = std::exp(*mean_of(log_ratios));
  return interval
             ? AbRatio{estimate, std::exp(interval->low - kOwnTimingError), std::exp(interval->high + kOwnTimingError)}
             : AbRatio{estimate};
}

std::optional<AbRatio> ab_ratio_so_far(const Raw& raw, std::string_view metric) {
  return ratio_of_blocks(pair_up(blocks_of(raw), [&](const Requests& requests, std::size_t /*side*/) {
                           return figure_of(requests, metric);
                         }).log_ratios);
}

void derive_ab(Run& run, const Raw& raw) {
  if (list_at(run.settings, "sides").size() != 2) refuse("the run does not have two sides");
  const std::array traces{Traces(run, raw, windows_of(requests_of(raw, "a"))),
                          Traces(run, raw, windows_of(requests_of(raw, "b")))};
  const bool both_here =
      at(run.settings, "sides.0.server.local") == true && at(run.settings, "sides.1.server.local") == true;
  const std::vector<Block> blocks = blocks_of(raw);
  for (const std::string_view metric : {"decode_tok_s", "ttft_ms", "prompt_tok_s", "tokens_per_joule"}) {
    const Paired paired = pair_up(blocks, [&](const Requests& requests, std::size_t side) {
      if (metric != "tokens_per_joule") return figure_of(requests, metric);
      return both_here ? traces.at(side)
                             .efficiency(windows_of(requests), total_of(requests, &ServerCounts::completion_tokens))
                             .tokens_per_joule
                       : std::nullopt;
    });
    const auto ratio = ratio_of_blocks(paired.log_ratios);
    if (!ratio) {
      run.unknown[std::string(metric)] =
          metric == "tokens_per_joule" ? "both sides must work on a readable GPU of this machine, for 0.5 s a block"
                                       : "no block was completed";
      continue;
    }
    run.results.push_back(encode(AbRow{std::string(metric), mean_of(paired.sides[0]), mean_of(paired.sides[1]), *ratio,
                                       ratio->verdict(metric != "ttft_ms"), std::ssize(paired.log_ratios)}));
  }
  for (const std::size_t side : {0U, 1U}) check_side(run, raw, side, traces.at(side));
  if (run.throttled == true) run.tags.emplace_back("throttled");

  const auto lead = ab_ratio_so_far(raw, text_at(run.settings, "stop_by"));
  const double precision = number_at(run.settings, "precision").value_or(0);
  run.checks.push_back(
      !lead || !lead->low
          ? Check{"precision", Verdict::fail,
                  fmt::format("An interval takes 4 whole blocks, and there was time for {}. Raise --max-time.",
                              blocks.size())}
      : lead->within(precision)
          ? Check{"precision", Verdict::pass, fmt::format("The ratio is known to {:g}%.", 100 * precision)}
          : Check{
                "precision", Verdict::warn,
                fmt::format("Time ran out at ±{:.1f}%, short of the {:g}% asked for. The interval holds all the same.",
                            100 * (*lead->high / lead->estimate - 1), 100 * precision)});
  if (at(run.settings, "steady") == false)
    run.checks.push_back(
        {"steady_heat", Verdict::warn,
         "The GPU was still warming when the timing began. The order of the turns cancels most of that."});
}

}  // namespace tokdyno
