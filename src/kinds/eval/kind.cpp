#include "kinds/eval/kind.hpp"

#include "kinds/batch_options.hpp"
#include "kinds/eval/measure.hpp"

namespace tokdyno {
namespace {

// A benchmark that cannot be set up, such as GPQA without its token, does not hold up the others.
template <bool kDeep>
Outcome tier_step(Guard& guard, const Target& target, const BatchOptions& batch, Strings& left_out) {
  Strings missing;
  const Benchmarks benchmarks =
      prepare_benchmarks(benchmarks_of(kDeep ? "deep" : "quick"), {.data = guard.user.data}, missing);
  if (benchmarks.empty()) refuse("{}", join(missing, "\n"));
  for (const std::string& reason : missing) say("Left out: " + reason);
  append(left_out, missing);
  return measure_eval(guard, target, benchmarks, {.ladder = batch.depth, .fresh = batch.fresh});
}

// The two tiers share a protocol, and differ in their rows.
bool is_of_the_deep_tier(const Run& run) {
  const std::vector<EvalRow>& rows = rows_of<EvalRow>(run);
  return !rows.empty() && is_deep(rows.front().name);
}

bool is_of_the_quick_tier(const Run& run) { return !is_of_the_deep_tier(run); }

}  // namespace

const RunKind kEval{
    .name = "eval",
    .format = result_format<EvalRow, EvalFindings>(),
    .derive = derive_eval,
    .view = view_eval,
    .headline = eval_headline,
    .commands = {{"eval", CommandGroup::answers, "Score what a config solves in the time its speed buys", define_eval},
                 {"meter", CommandGroup::answers, "Serve a model to your own harness, under the same allowance",
                  define_meter}},
    .batch_steps = {{.benchmark = "eval",
                     .protocol = "eval/",
                     .measure = tier_step<false>,
                     .made = is_of_the_quick_tier,
                     .takes_hours = true},
                    {.benchmark = "deep-eval",
                     .protocol = "eval/",
                     .measure = tier_step<true>,
                     .made = is_of_the_deep_tier,
                     .takes_hours = true}}};

}  // namespace tokdyno
