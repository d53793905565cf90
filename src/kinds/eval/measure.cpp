#include "kinds/eval/measure.hpp"

#include <numeric>

#include "kinds/eval/runner.hpp"
#include "kinds/eval/tool_mode.hpp"

namespace tokdyno {
namespace {

void settle_plans(MeteredEngine& engine, const Benchmarks& benchmarks, const std::string& forced_mode,
                  std::deque<SavedWork>& saved) {
  MaybeText probed;
  const auto probe_once = [&] {
    if (!probed) probed = probe_tool_mode(engine.metering());
    return *probed;
  };
  for (const auto& benchmark : benchmarks) {
    const SavedWork& work = saved.emplace_back(engine.work_folders()[saved.size()], benchmark->plan.name);
    BenchmarkPlan& plan = benchmark->plan;
    // Recording's own departures are a refused field, or a model that the config's hash does not cover.
    for (const Strings* more : {&engine.departures, &engine.recording().run.departures})
      plan.departures.insert(plan.departures.end(), more->begin(), more->end());
    if (benchmark->calls_tools) {
      plan.mode = work.tool_mode(probe_once);
      if (!forced_mode.empty() && plan.mode != forced_mode) {
        plan.mode = forced_mode;
        plan.departures.push_back("--tools " + forced_mode);
      }
    }
    engine.settings.benchmarks.push_back(plan);
  }
}

void announce(const EvalSettings& settings, double seconds) {
  say(fmt::format(
      "Allowances are bought at {:.1f} tok/s, and prompts at {:.0f} tok/s (run {}). The model's part takes at most {}.",
      settings.speeds.generation.front().tok_s, settings.speeds.prompt.front().tok_s, settings.speeds.run,
      format_duration(seconds)));
}

}  // namespace

Benchmarks prepare_benchmarks(const Strings& names, const EvalOptions& options, Strings& missing) {
  Benchmarks benchmarks;
  for (const std::string& name : names) {
    try {
      benchmarks.push_back(prepare_benchmark(name, options));
    } catch (const BadInput& error) {
      missing.emplace_back(error.what());
    }
  }
  return benchmarks;
}

void note_eval_settings(Run& run, const EvalSettings& settings) {
  const json::value fields = encode(settings);
  for (const auto& [key, value] : fields.get_object()) run.settings[key] = value;
  run.departures.clear();
  for (const BenchmarkPlan& plan : settings.benchmarks) {
    if (!plan.departures.empty())
      run.departures.push_back(fmt::format("{}: {}", plan.name, join(plan.departures, ", ")));
  }
}

Outcome measure_eval(Guard& guard, const Target& target, const Benchmarks& benchmarks, const MeteringOptions& options) {
  std::vector<BenchmarkPlan> plans;
  for (const auto& benchmark : benchmarks) plans.push_back(benchmark->plan);
  MeteredEngine engine(guard, target, options, plans);
  std::deque<SavedWork> saved;
  settle_plans(engine, benchmarks, options.tool_mode, saved);
  Recording& recording = engine.recording();
  note_eval_settings(recording.run, engine.settings);

  Values seconds;
  for (const auto& benchmark : benchmarks)
    seconds.push_back(seconds_to_go(*benchmark, saved[seconds.size()].attempts()));
  double later_s = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  announce(engine.settings, later_s);

  const auto run_all = [&] {
    for (std::size_t i = 0; i < benchmarks.size(); ++i) {
      const BenchmarkPlan& plan = benchmarks[i]->plan;
      say(fmt::format("{}: {}{}{}.", plan.name, counted(plan.subset_tasks, "task"),
                      plan.attempts > 1 ? fmt::format(", {} attempts each", plan.attempts) : "",
                      plan.mode ? fmt::format(", {} tool calls", *plan.mode) : ""));
      later_s -= seconds[i];
      run_benchmark(engine, *benchmarks[i], saved[i], later_s);
    }
  };
  const auto collect_attempts = [&] {
    for (const SavedWork& work : saved) {
      for (auto& [key, attempt] : work.attempts()) recording.raw.tasks.push_back(std::move(attempt.record));
      work.copy_to(recording.private_file(""));
    }
  };
  Outcome outcome = recording.finish(run_all, collect_attempts);
  // Where the server's change showed only at the end, any answer may be another model's. The run keeps their copies.
  const bool doubtful = recording.server_changed() && !outcome.run.abandoned_for;
  if ((outcome.run.status == Status::valid || doubtful) && !outcome.unsaved)
    std::ranges::for_each(saved, &SavedWork::discard);
  return outcome;
}

}  // namespace tokdyno
