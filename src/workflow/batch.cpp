#include "workflow/batch.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "eval/eval.hpp"
#include "measure/latency.hpp"
#include "measure/load.hpp"
#include "report/metrics.hpp"
#include "report/summary.hpp"

namespace tokdyno {
namespace {

// One run of a config.
struct Part {
  std::string_view benchmark;
  std::string_view protocol;
  bool (*applies)(const Target&);
  Outcome (*measure)(Guard&, const Target&, const BatchOptions&, Strings& errors);

  [[nodiscard]] bool is_eval() const { return protocol == "eval/"; }
};

bool always(const Target& /*target*/) { return true; }

// A benchmark that cannot be set up, such as GPQA without its token, does not hold up the others.
Outcome evaluate_tier(std::string_view tier, Guard& guard, const Target& target, const BatchOptions& batch,
                      Strings& errors) {
  Strings missing;
  const Benchmarks benchmarks = prepare_benchmarks(benchmarks_of(tier), {.data = guard.user.data}, missing);
  if (benchmarks.empty()) refuse("{}", join(missing, "\n"));
  for (const std::string& reason : missing) say("Left out: " + errors.emplace_back(reason));
  return measure_eval(guard, target, benchmarks, {.ladder = batch.depth, .fresh = batch.fresh});
}

constexpr std::array kParts{
    Part{"chat", "chat/", always,
         [](Guard& guard, const Target& target, const BatchOptions& batch, Strings& /*errors*/) {
           return measure_chat(guard, target, batch.chat);
         }},
    Part{"depth", "depth-llama-bench/", has_llama_bench,
         [](Guard& guard, const Target& target, const BatchOptions& batch, Strings& /*errors*/) {
           return measure_bench_ladder(guard, target, batch.depth);
         }},
    Part{"depth", "depth-server/", always,
         [](Guard& guard, const Target& target, const BatchOptions& batch, Strings& /*errors*/) {
           return measure_served_ladder(guard, target, batch.depth);
         }},
    Part{"latency", "latency/", always,
         [](Guard& guard, const Target& target, const BatchOptions& /*batch*/, Strings& /*errors*/) {
           return measure_latency(guard, target, {});
         }},
    Part{"load", "load/", always,
         [](Guard& guard, const Target& target, const BatchOptions& /*batch*/, Strings& /*errors*/) {
           return measure_load(guard, target, {});
         }},
    Part{"agent", "agent/", always,
         [](Guard& guard, const Target& target, const BatchOptions& /*batch*/, Strings& /*errors*/) {
           return measure_agent(guard, target, {});
         }},
    Part{"eval", "eval/", always,
         [](Guard& guard, const Target& target, const BatchOptions& batch, Strings& errors) {
           return evaluate_tier("quick", guard, target, batch, errors);
         }},
    Part{"deep-eval", "eval/", always,
         [](Guard& guard, const Target& target, const BatchOptions& batch, Strings& errors) {
           return evaluate_tier("deep", guard, target, batch, errors);
         }},
};

// The two tiers share a protocol, and differ in their rows.
bool made_by(const Run& run, const Part& part) {
  const bool deep = run.kind == "eval" && !run.results.empty() && is_deep(text_at(run.results.front(), "name"));
  return run.protocol.starts_with(part.protocol) && deep == (part.benchmark == "deep-eval");
}

void require_known(const Strings& benchmarks, const std::string& place) {
  const Strings known = batch_benchmarks();
  for (const std::string& name : benchmarks) {
    if (std::ranges::count(known, name) == 0)
      refuse("{}: unknown benchmark '{}'.{} There are: {}.", place, name, suggestion(name, known), join(known, ", "));
  }
}

struct Step {
  std::size_t config;
  const Part* part;
};

// Holds the id of an unfinished batch, and is removed when the batch ends.
class Journal {
 public:
  Journal(const Lab& lab, const std::string& batch, bool fresh)
      : file_(lab.work_folder() / ("batch-" + short_hash(batch))) {
    if (!fresh) id_ = trim(read_if_present(file_).value_or(""));
    if (id_.empty()) write_atomically(file_, id_ = random_hex(12));
  }

  // The lab itself says what is done, so a kill between storing a run and noting it loses nothing.
  [[nodiscard]] bool holds(const Run& run) const { return run.batch == id_ && run.status != Status::interrupted; }
  [[nodiscard]] const std::string& id() const { return id_; }
  void close() const { fs::remove(file_); }

 private:
  Path file_;
  std::string id_;
};

class Batch {
 public:
  Batch(Guard& guard, const BatchOptions& options) : guard_(guard), options_(options) {}

  std::vector<ConfigResult> results;

  // Every config is read before any is run, so that a typo shows now and not in the small hours.
  void add(const std::string& typed, bool alone) {
    ConfigResult& result = results.emplace_back(ConfigResult{.name = Path(typed).stem()});
    Target& target = targets_.emplace_back();
    try {
      if (!config_file(typed, guard_.lab) && !typed.ends_with(".gguf"))
        refuse("'{}' is not a config. `tokdyno init` writes one.", excerpt(typed));
      target = guard_.resolve(typed, {.context = kDefaultContext});
      require_known(target.config->benchmarks, target.config->source.place("benchmarks"));
    } catch (const BadInput& error) {
      if (alone) throw;
      say(fmt::format("Skipping {}: {}", result.name, error.what()));
      result.errors.emplace_back(error.what());
      return;
    }
    result.name = target.config->name;
    const Strings& wanted = options_.only.empty() ? target.config->benchmarks : options_.only;
    for (const Part& part : kParts) {
      if (std::ranges::count(wanted, part.benchmark) > 0 && part.applies(target))
        steps_.push_back({results.size() - 1, &part});
    }
  }

  void run() {
    if (steps_.empty()) refuse("there is nothing to run");
    // Evals take hours, so every config has its speeds before any of them starts.
    std::ranges::stable_partition(steps_, [](const Step& step) { return !step.part->is_eval(); });
    const Journal journal(guard_.lab, identity(), options_.fresh);
    guard_.batch = journal.id();
    const std::size_t planned = steps_.size();
    recall(journal);
    if (steps_.size() < planned)
      say(fmt::format("Resuming: {} of {} runs are done. --fresh starts again.", planned - steps_.size(), planned));
    try {
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        throw_if_interrupted();
        say(fmt::format("\n[{}/{}] {}: {}. {}", i + 1, steps_.size(), results[steps_[i].config].name,
                        steps_[i].part->benchmark, time_left(i)));
        if (!take(steps_[i])) throw_if_interrupted();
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
  [[nodiscard]] std::string identity() const {
    const Options& shared = guard_.options;
    json::array parts{encode(shared.max_tokens),     encode(shared.warmup), shared.extra_body,     options_.chat.quick,
                      encode(options_.depth.depths), options_.depth.repeat, options_.depth.pause_s};
    for (const Step& step : steps_)
      parts.emplace_back(targets_[step.config].lock.hash + std::string(step.part->protocol) +
                         std::string(step.part->benchmark));
    return dump(parts);
  }

  void recall(const Journal& journal) {
    guard_.lab.for_each_run([&](Run&& run) {
      const auto step = std::ranges::find_if(steps_, [&](const Step& candidate) {
        const Target& target = targets_[candidate.config];
        const bool same_config =
            run.config_hash ? run.config_hash == target.lock.hash : title_of(run) == target.config->name;
        return same_config && made_by(run, *candidate.part);
      });
      note_duration(run);
      if (step == steps_.end() || !journal.holds(run)) return;
      results[step->config].runs.push_back(std::move(run));
      steps_.erase(step);
    });
  }

  void note_duration(const Run& run) {
    const auto* part = std::ranges::find_if(kParts, [&](const Part& known) { return made_by(run, known); });
    const bool same_work = run.departures.empty() == is_standard();
    if (part == kParts.end() || run.status != Status::valid || !run.duration_s || !run.config_hash || !same_work)
      return;
    seconds_[{*run.config_hash, part}] = seconds_[{"", part}] = *run.duration_s;
  }

  [[nodiscard]] bool is_standard() const {
    const DepthOptions standard;
    return !guard_.options.max_tokens && !guard_.options.warmup && !options_.chat.quick &&
           options_.depth.repeat == standard.repeat && options_.depth.pause_s == standard.pause_s;
  }

  // By this config's last such run, else any config's, else any speed run at all.
  [[nodiscard]] std::string time_left(std::size_t from) const {
    const Figure typical = mean_of(
        collect(seconds_, [](const auto& known) { return known.first.second->is_eval() ? Figure() : known.second; }));
    Figure total = 0;
    std::int64_t evals = 0;
    for (const Step& step : std::span(steps_).subspan(from)) {
      auto known = seconds_.find({targets_[step.config].lock.hash, step.part});
      if (known == seconds_.end()) known = seconds_.find({"", step.part});
      const Figure seconds = step.part->is_eval() ? 0 : known != seconds_.end() ? known->second : typical;
      total = total && seconds ? Figure(*total + *seconds) : std::nullopt;
      evals += step.part->is_eval() ? 1 : 0;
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

  // False if it was interrupted.
  bool take(const Step& step) {
    ConfigResult& result = results[step.config];
    try {
      Outcome outcome = step.part->measure(guard_, targets_[step.config], options_, result.errors);
      unsaved_ |= outcome.unsaved.has_value();
      if (outcome.unsaved) result.errors.push_back("the run was not saved: " + *outcome.unsaved);
      say(fmt::format("Run {}: {}. {}", outcome.run.id, status_with_tags(outcome.run), headline_of(outcome.run)));
      if (const Check* failed = first_failure(outcome.whole)) say(failed->detail);
      note_duration(outcome.run);
      return result.runs.emplace_back(std::move(outcome.run)).status != Status::interrupted;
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
  std::vector<Step> steps_;
  bool unsaved_ = false;
  std::map<std::pair<std::string, const Part*>, double> seconds_;
};

}  // namespace

Strings batch_benchmarks() {
  Strings known;
  for (const Part& part : kParts) {
    if (known.empty() || known.back() != part.benchmark) known.emplace_back(part.benchmark);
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
