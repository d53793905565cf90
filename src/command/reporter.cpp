#include "command/reporter.hpp"

#include "measure/lineup.hpp"
#include "os/interrupt.hpp"
#include "report/summary.hpp"
#include "view/style.hpp"

namespace tokdyno {

std::string runs_as_json(const std::vector<Run>& runs, bool as_list) {
  json::array records;
  for (const Run& run : runs) records.push_back(run_to_json(run));
  if (!as_list && records.size() == 1) return dump_pretty(records.front());
  return dump_pretty(json::value(std::move(records)));
}

int exit_status_of(const std::vector<Run>& runs) {
  if (std::ranges::count(runs, Status::interrupted, &Run::status) > 0) return 130;
  return std::ranges::count(runs, Status::invalid, &Run::status) > 0 ? 1 : 0;
}

void Reporter::take(Outcome outcome) {
  const Run& run = runs_.emplace_back(std::move(outcome.run));
  const std::string saved =
      fmt::format("Saved as run {}{} in {}", run.id, run.config_hash ? " (config " + *run.config_hash + ")" : "",
                  guard_.lab.root().string());
  if (!json_ && !quiet) {
    print("\n" + render_summary(outcome.whole) +
          (outcome.unsaved ? "" : "\n" + styled(printable(saved), Style::faint) + "\n"));
  } else if (!outcome.unsaved) {
    say(saved);
  }
  // The summary names the failed check too, but the summary may have gone to a file.
  const Check* failed = first_failure(outcome.whole);
  if (failed != nullptr && (json_ || quiet || output_width() == 0))
    say("tokdyno: the run is invalid. " + failed->detail);
  if (outcome.unsaved) say("tokdyno: the run could not be saved: " + *outcome.unsaved);
  failed_ |= outcome.unsaved.has_value();
}

int Reporter::report(const std::vector<std::function<Outcome()>>& measurements) {
  for (const auto& measure : measurements) {
    try {
      take(measure());
    } catch (const std::runtime_error& error) {
      // The error ends the command if there is no run to report, and none is still to come.
      const bool none_to_come = interrupted() || &measure == &measurements.back();
      if (measurements.size() == 1 || (runs_.empty() && none_to_come)) throw;
      say(fmt::format("tokdyno: {}", error.what()));
      failed_ = true;
    }
    if (interrupted()) break;
  }
  if (json_) print(runs_as_json(runs_, several_));
  if (interrupted() && runs_.size() < measurements.size()) return 130;
  return std::max(exit_status_of(runs_), failed_ ? 1 : 0);
}

int measure_each(Guard& guard, const std::string& typed, Room room, bool json,
                 const std::vector<Measurement>& measurements) {
  Lineup lineup(guard, {typed}, /*one_model_at_a_time=*/false);
  const std::vector<Contender>& contenders = lineup.contenders();
  std::vector<std::function<Outcome()>> jobs;
  if (contenders.size() == 1) {
    const Target target = lineup.open(contenders.front(), room);
    for (const Measurement& measurement : measurements) {
      if (!measurement.applies_to || measurement.applies_to(target))
        jobs.emplace_back([&] { return measurement.measure(target); });
    }
    return Reporter(guard, json, jobs.size() > 1 || names_several_models(guard.options.model)).report(jobs);
  }

  Reporter reporter(guard, json, /*several=*/true);
  for (const Contender& contender : contenders) {
    std::optional<Target> target;
    reporter.attempt(name_of_origin(contender.origin), [&] { target = lineup.open(contender, room); });
    for (const Measurement& measurement : measurements) {
      if (!target || interrupted() || (measurement.applies_to && !measurement.applies_to(*target))) continue;
      reporter.attempt(name_of_origin(contender.origin), [&] { reporter.take(measurement.measure(*target)); });
    }
    if (interrupted()) break;
  }
  return reporter.finish();
}

MaybeText Reporter::attempt(const std::string& name, const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Interrupted&) {
    return "interrupted";
  } catch (const ImpossibleSettings& reason) {
    say(fmt::format("Skipped {}: {}.", name, reason.what()));
    return fmt::format("skipped: {}", reason.what());
  } catch (const EngineDidNotStart& error) {
    say(fmt::format("tokdyno: {}: {}", name, error.what()));
    failed_ = true;
    return "failed: " + error.fault.summary;
  } catch (const std::runtime_error& error) {
    say(fmt::format("tokdyno: {}: {}", name, error.what()));
    failed_ = true;
    return fmt::format("failed: {}", error.what());
  }
}

int Reporter::finish() const {
  if (json_) print(runs_as_json(runs_, several_));
  if (interrupted()) return 130;
  return std::max(exit_status_of(runs_), failed_ || runs_.empty() ? 1 : 0);
}

}  // namespace tokdyno
