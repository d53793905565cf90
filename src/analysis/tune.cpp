#include <algorithm>

#include "analysis/tune.hpp"

namespace tokdyno {
namespace {

// `by` is the id of the A/B run, if there was one.
Check check_confirmed(std::string_view verdict, std::string_view by) {
  if (verdict == "b")
    return {"confirmed", Verdict::pass, fmt::format("Run {} confirms that the winner beats the start.", by)};
  if (verdict == "failed") {
    return {"confirmed", Verdict::fail,
            fmt::format("The winner could not be run against the start{}, so no config was written.",
                        by.empty() ? "" : fmt::format(", in run {}", by))};
  }
  if (verdict == "invalid") {
    return {"confirmed", Verdict::fail,
            fmt::format("Run {}, of the winner against the start, gave no valid result, so no config was written. The "
                        "same command keeps the trials and tries that again.",
                        by)};
  }
  if (verdict == "a")
    return {"confirmed", Verdict::warn,
            fmt::format("In run {} the start beat the winner, so no config was written.", by)};
  if (by.empty())
    return {"confirmed", Verdict::warn, "The winner is unconfirmed: there was no valid A/B run against the start."};
  return {"confirmed", Verdict::warn, fmt::format("In run {} the winner and the start were too close to call.", by)};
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
  Figure least_repeated;  // by its first trial
  for (const auto& [point, own] : by_point) {
    const TuneTrial& worst = **std::ranges::max_element(own, {}, &TuneTrial::outcome);
    const Figure value = worst.outcome == TrialOutcome::measured
                             ? mean_of(collect(own, [](const TuneTrial* trial) { return trial->value; }))
                             : std::nullopt;
    rows.push_back({describe_changes(worst.settings), worst.settings, value, std::nullopt, std::ssize(own),
                    worst.outcome, worst.note});
    if (value && own.size() > 1 && (!least_repeated || own.front()->value < least_repeated))
      least_repeated = own.front()->value;
  }
  const auto start = std::ranges::find(rows, "start", &TuneRow::name);
  for (TuneRow& row : rows) {
    if (const Figure ratio = start != rows.end() ? divide(row.value, start->value) : std::nullopt)
      row.gain_percent = 100 * (*ratio - 1);
  }
  // One that was passed over must not beat those that were tried again. One whose turn had not come still may.
  std::ranges::stable_sort(rows, std::greater(), [&](const TuneRow& row) {
    return std::tuple(row.outcome == TrialOutcome::measured, row.trials > 1 || row.value > least_repeated, row.value);
  });
  return rows;
}

void derive_tune(Run& run, const Raw& raw) {
  const std::vector<TuneRow> rows = rank_trials(raw.trials);
  run.results = encode(rows).as_array();
  const bool any = !rows.empty() && rows.front().outcome == TrialOutcome::measured;
  run.findings["winner"] = any ? json::value(rows.front().settings) : json::value();
  run.checks = {any ? Check{"trials", Verdict::pass, counted(std::ssize(raw.trials), "trial") + " ran."}
                    : Check{"trials", Verdict::fail,
                            raw.trials.empty() ? "No trial was finished." : "No trial worked. The table says why."}};
  if (at(run.settings, "out_of_time") == true)
    run.checks.push_back(
        {"search", Verdict::warn, "Time ran out before the search ended. The same command goes on from here."});
  if (!any || rows.front().settings.empty()) return;
  run.checks.push_back(
      check_confirmed(text_at(run.settings, "confirmation.verdict"), text_at(run.settings, "confirmation.run")));
}

}  // namespace tokdyno
