#include "batch/batch.hpp"

#include "base/hash.hpp"
#include "measure/journal.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "report/presentation.hpp"

namespace tokdyno {
namespace {

std::vector<const BatchStep*> all_batch_steps() {
  std::vector<const BatchStep*> steps;
  for (const RunKind* kind : run_kinds()) {
    for (const BatchStep& step : kind->batch_steps) steps.push_back(&step);
  }
  return steps;
}

bool made_by(const Run& run, const BatchStep& step) {
  return run.protocol.starts_with(step.protocol) && (step.made == nullptr || step.made(run));
}

void require_known(const Strings& benchmarks, const std::string& place) {
  const Strings known = batch_benchmarks();
  for (const std::string& name : benchmarks) {
    if (std::ranges::count(known, name) == 0)
      refuse("{}: unknown benchmark '{}'.{} There are: {}.", place, name, suggestion(name, known), join(known, ", "));
  }
}

struct PlannedRun {
  std::size_t config;
  const BatchStep* step;
};

class Batch {
 public:
  Batch(Guard& guard, const BatchOptions& options) : guard_(guard), options_(options) {}

  std::vector<ConfigResult> results;

  // Every config is read before any is run, so that a typo shows at once, and not hours into the batch.
  void add(const std::string& typed, bool alone) {
    ConfigResult& result = results.emplace_back(ConfigResult{.name = Path(typed).stem()});
    Target& target = targets_.emplace_back();
    try {
      target = guard_.resolve(typed, {.context = kDefaultContext});
      if (!target.config) refuse("'{}' is not a config. `tokdyno init` writes one.", excerpt(typed));
      require_known(target.config->benchmarks, target.config->source.place("benchmarks"));
    } catch (const BadInput& error) {
      if (alone) throw;
      say(fmt::format("Skipping {}: {}", result.name, error.what()));
      result.errors.emplace_back(error.what());
      return;
    }
    result.name = target.config->name;
    const Strings& wanted = options_.only.empty() ? target.config->benchmarks : options_.only;
    for (const BatchStep* step : all_batch_steps()) {
      const bool applies = step->applies_to == nullptr || step->applies_to(target);
      if (applies && std::ranges::contains(wanted, step->benchmark)) planned_.push_back({results.size() - 1, step});
    }
  }

  void run() {
    if (planned_.empty()) refuse("there is nothing to run");
    // Evals take hours, so every config has its speeds before any of them starts.
    std::ranges::stable_partition(planned_, [](const PlannedRun& planned) { return !planned.step->takes_hours; });
    const Journal journal(guard_.lab, identity(), options_.fresh);
    guard_.batch = journal.id();
    const std::size_t all = planned_.size();
    recall(journal);
    if (planned_.size() < all)
      say(fmt::format("Resuming: {} of {} runs are done. --fresh starts again.", all - planned_.size(), all));
    try {
      for (std::size_t i = 0; i < planned_.size(); ++i) {
        throw_if_interrupted();
        say(fmt::format("\n[{}/{}] {}: {}. {}", i + 1, planned_.size(), results[planned_[i].config].name,
                        planned_[i].step->benchmark, time_left(i)));
        if (!take(planned_[i])) throw_if_interrupted();
      }
      if (unsaved_) {
        say("Some runs could not be saved. The same command makes only those again.");
      } else {
        journal.close();
      }
    } catch (const Interrupted&) {
      say("Stopped. The same command goes on from here.");
    }
  }

 private:
  // Returns a text that is the same whenever the same work is asked for, so that the journal can be found again.
  [[nodiscard]] std::string identity() const {
    const Options& shared = guard_.options;
    json::array parts{encode(shared.max_tokens),     encode(shared.warmup), shared.extra_body,     options_.quick,
                      encode(options_.depth.depths), options_.depth.repeat, options_.depth.pause_s};
    for (const PlannedRun& planned : planned_)
      parts.emplace_back(targets_[planned.config].lock.hash + std::string(planned.step->protocol) +
                         std::string(planned.step->benchmark));
    return dump(parts);
  }

  // Takes the runs that the batch has already made off the plan, and learns from the lab how long each step takes.
  void recall(const Journal& journal) {
    guard_.lab.for_each_run([&](Run&& run) {
      const auto step = std::ranges::find_if(planned_, [&](const PlannedRun& candidate) {
        const Target& target = targets_[candidate.config];
        const bool same_config =
            run.config_hash ? run.config_hash == target.lock.hash : title_of(run) == target.config->name;
        return same_config && made_by(run, *candidate.step);
      });
      note_duration(run);
      if (step == planned_.end() || !journal.holds(run)) return;
      results[step->config].runs.push_back(std::move(run));
      planned_.erase(step);
    });
  }

  void note_duration(const Run& run) {
    const bool same_work = run.departures.empty() == is_standard();
    if (run.status != Status::valid || !run.duration_s || !run.config_hash || !same_work) return;
    for (const BatchStep* step : all_batch_steps()) {
      if (!made_by(run, *step)) continue;
      seconds_[{*run.config_hash, step}] = *run.duration_s;
      seconds_[{"", step}] = *run.duration_s;
    }
  }

  [[nodiscard]] bool is_standard() const {
    const DepthOptions standard;
    return !guard_.options.max_tokens && !guard_.options.warmup && !options_.quick &&
           options_.depth.repeat == standard.repeat && options_.depth.pause_s == standard.pause_s;
  }

  // Says how long the planned runs will take, starting at `from`. A run is expected to take as long as the same step
  // last did for its config, or else for any config, or else as long as the average speed run.
  [[nodiscard]] std::string time_left(std::size_t from) const {
    const Figure typical = mean_of(
        collect(seconds_, [](const auto& known) { return known.first.second->takes_hours ? Figure() : known.second; }));
    Figure total = 0;
    std::int64_t evals = 0;
    for (const PlannedRun& planned : std::span(planned_).subspan(from)) {
      if (planned.step->takes_hours) {
        ++evals;
        continue;
      }
      auto known = seconds_.find({targets_[planned.config].lock.hash, planned.step});
      if (known == seconds_.end()) known = seconds_.find({"", planned.step});
      const Figure seconds = known != seconds_.end() ? known->second : typical;
      total = total && seconds ? Figure(*total + *seconds) : std::nullopt;
    }
    Strings parts;
    if (!total) parts.emplace_back("The first tokens will show how long it takes.");
    if (total > 0)
      parts.push_back(fmt::format("About {} of speed runs left, going by earlier ones.", format_duration(*total)));
    if (evals > 0)
      parts.push_back(
          fmt::format("{} to go, of hours each; --only chat,depth leaves evals out.", counted(evals, "eval")));
    return join(parts, " ");
  }

  // Makes one planned run, and notes its result or its error. Returns false if the run was interrupted.
  bool take(const PlannedRun& planned) {
    ConfigResult& result = results[planned.config];
    try {
      Outcome outcome = planned.step->measure(guard_, targets_[planned.config], options_, result.errors);
      unsaved_ |= outcome.unsaved.has_value();
      if (outcome.unsaved) result.errors.push_back("the run was not saved: " + *outcome.unsaved);
      say(fmt::format("Run {}: {}. {}", outcome.run.id, status_with_tags(outcome.run), headline_of(outcome.run)));
      if (const Check* failed = first_failure(outcome.whole)) say(failed->detail);
      note_duration(outcome.run);
      result.runs.push_back(std::move(outcome.run));
      return result.runs.back().status != Status::interrupted;
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      unsaved_ |= dynamic_cast<const WriteFailure*>(&error) != nullptr;
      say(fmt::format("Failed: {}", error.what()));
      if (std::ranges::count(result.errors, error.what()) == 0) result.errors.emplace_back(error.what());
      return true;
    }
  }

  Guard& guard_;
  const BatchOptions& options_;
  std::vector<Target> targets_;
  std::vector<PlannedRun> planned_;
  bool unsaved_ = false;
  // How long each step last took, by the config's hash. Under an empty hash, that is for any config.
  std::map<std::pair<std::string, const BatchStep*>, double> seconds_;
};

}  // namespace

Strings batch_benchmarks() {
  Strings known;
  for (const BatchStep* step : all_batch_steps()) {
    if (!std::ranges::contains(known, step->benchmark)) known.emplace_back(step->benchmark);
  }
  return known;
}

std::vector<ConfigResult> run_batch(Guard& guard, const Strings& configs, const BatchOptions& batch) {
  Batch work(guard, batch);
  for (const std::string& typed : configs) work.add(typed, configs.size() == 1);
  work.run();
  return std::move(work.results);
}

}  // namespace tokdyno
