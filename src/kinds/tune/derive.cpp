#include <tuple>

#include "kinds/tune/kind.hpp"
#include "kinds/tune/results.hpp"

namespace tokdyno {
namespace {

Check check_trials(bool any_worked, std::int64_t trials) {
  if (any_worked) return {"trials", Verdict::pass, counted(trials, "trial") + " ran."};
  return {"trials", Verdict::fail, trials == 0 ? "No trial was finished." : "No trial worked. The table says why."};
}

Check check_confirmed(const Confirmation& confirmation) {
  const std::string& verdict = confirmation.verdict;
  const std::string& by = confirmation.run;
  if (verdict == kSideB)
    return {"confirmed", Verdict::pass, fmt::format("Run {} confirms that the winner beats the start.", by)};
  if (verdict == Confirmation::kWinnerFailed) {
    return {"confirmed", Verdict::fail,
            fmt::format("The winner could not be run against the start{}, so no config was written.",
                        by.empty() ? "" : fmt::format(", in run {}", by))};
  }
  if (verdict == Confirmation::kNoValidResult) {
    return {"confirmed", Verdict::fail,
            fmt::format("Run {}, of the winner against the start, gave no valid result, so no config was written. The "
                        "same command keeps the trials and tries that again.",
                        by)};
  }
  if (verdict == kSideA)
    return {"confirmed", Verdict::warn,
            fmt::format("In run {} the start beat the winner, so no config was written.", by)};
  if (by.empty())
    return {"confirmed", Verdict::warn, "The winner is unconfirmed: there was no valid A/B run against the start."};
  return {"confirmed", Verdict::warn, fmt::format("In run {} the winner and the start were too close to call.", by)};
}

TrialFigures mean_figures(const std::vector<const TuneTrial*>& trials) {
  TrialFigures means = trials.front()->figures;
  for (const auto figure : {&TrialFigures::decode_tok_s, &TrialFigures::prompt_tok_s, &TrialFigures::first_token_ms,
                            &TrialFigures::tokens_per_joule, &TrialFigures::load_s})
    means.*figure = mean_of(collect(trials, [&](const TuneTrial* trial) { return trial->figures.*figure; }));
  return means;
}

}  // namespace

std::string describe_changes(const json::object& settings) {
  Strings parts;
  for (const auto& [key, value] : settings)
    parts.push_back(fmt::format("{}={}", std::string_view(key), plain_text(value)));
  std::ranges::sort(parts);
  return parts.empty() ? "start" : join(parts, " ");
}

std::vector<TuneRow> rank_trials(const std::deque<TuneTrial>& trials) {
  std::map<std::int64_t, std::vector<const TuneTrial*>> by_point;
  for (const TuneTrial& trial : trials) by_point[trial.point].push_back(&trial);
  std::vector<TuneRow> rows;
  // Of the settings that were tried again, the lowest result in a first trial.
  Figure least_repeated;
  for (const auto& [point, own] : by_point) {
    const TuneTrial& worst = **std::ranges::max_element(own, {}, &TuneTrial::outcome);
    const Figure value = worst.outcome == TrialOutcome::measured
                             ? mean_of(collect(own, [](const TuneTrial* trial) { return trial->value; }))
                             : std::nullopt;
    rows.push_back({describe_changes(worst.settings), worst.settings, value, std::nullopt,
                    worst.outcome == TrialOutcome::skipped ? 0 : std::ssize(own), worst.outcome, worst.note,
                    mean_figures(own)});
    if (value && own.size() > 1 && (!least_repeated || own.front()->value < least_repeated))
      least_repeated = own.front()->value;
  }
  const auto start = std::ranges::find(rows, "start", &TuneRow::name);
  for (TuneRow& row : rows) {
    if (const Figure ratio = start != rows.end() ? divide(row.value, start->value) : std::nullopt)
      row.gain_percent = 100 * (*ratio - 1);
  }
  // The best settings of the first round are tried again, and their means may then fall. Settings that were too slow
  // to be tried again must not pass them on one lucky trial. But settings that had only one trial because time ran out
  // still compete, and those are the ones whose trial beat `least_repeated`.
  std::ranges::stable_sort(rows, std::greater(), [&](const TuneRow& row) {
    return std::tuple(row.outcome == TrialOutcome::measured, row.trials > 1 || row.value > least_repeated, row.value);
  });
  return rows;
}

void derive_tune(Run& run, const Raw& raw) {
  const auto settings = decode<TuneSettings>(run.settings);
  std::vector<TuneRow> rows = rank_trials(raw.trials);
  TuneFindings findings;
  if (!rows.empty() && rows.front().outcome == TrialOutcome::measured) findings.winner = rows.front().settings;

  run.checks = {check_trials(
      findings.winner.has_value(),
      std::ssize(raw.trials) - std::ranges::count(raw.trials, TrialOutcome::skipped, &TuneTrial::outcome))};
  if (settings.out_of_time)
    run.checks.push_back(
        {"search", Verdict::warn, "Time ran out before the search ended. The same command goes on from here."});
  const bool something_beat_the_start = findings.winner && !findings.winner->empty();
  if (something_beat_the_start) run.checks.push_back(check_confirmed(settings.confirmation));
  run.results.set(std::move(rows));
  run.findings.set(std::move(findings));
}

}  // namespace tokdyno
