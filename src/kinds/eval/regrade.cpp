#include "kinds/eval/measure.hpp"
#include "kinds/eval/runner.hpp"
#include "record/clean_record.hpp"

namespace tokdyno {
namespace {

// The benchmark as the old run had it, but for its grader.
std::unique_ptr<Benchmark> prepare_again(BenchmarkPlan& plan, EvalOptions options) {
  if (std::ranges::count(plan.departures, "own benchmark") > 0 && !options.data.contains(plan.name))
    refuse("{0} is a benchmark of your own. Give its file again, with --data {0}=FILE.", plan.name);
  options.limit = plan.subset_tasks;
  options.grading_only = true;
  std::unique_ptr<Benchmark> benchmark = prepare_benchmark(plan.name, options);
  if (benchmark->plan.subset_sha256 != plan.subset_sha256)
    refuse("the tasks of {0} are not those that the run answered. Give the data that it had, with --data {0}=FILE.",
           plan.name);
  plan.grader = benchmark->plan.grader;
  std::erase(plan.departures, kOtherGrader);
  if (std::ranges::count(benchmark->plan.departures, kOtherGrader) > 0) plan.departures.emplace_back(kOtherGrader);
  benchmark->plan = plan;
  return benchmark;
}

}  // namespace

Run regrade(const Lab& lab, Run run, const EvalOptions& options) {
  const Path stored = lab.run_folder(run.id) / "private";
  auto settings = decode<EvalSettings>(run.settings);
  Raw raw = read_raw(lab.files_of(run.id));
  raw.tasks.clear();
  Draft draft(lab);
  for (BenchmarkPlan& plan : settings.benchmarks) {
    const std::string file = answers_file_name(plan.name);
    if (contains(plan.name, "/") || !is_file(stored / file))
      refuse(
          "run {} has no stored answers here. They are in its private folder, which stays on the machine that made it.",
          run.id);
    const std::unique_ptr<Benchmark> benchmark = prepare_again(plan, options);
    FileWriter answers(draft.private_folder() / file);
    for (auto& [key, attempt] : read_attempts(stored / file)) {
      TaskRecord& record = attempt.record;
      show_progress(fmt::format("Grading {} {}", plan.name, record.id));
      if (record.ending == Ending::harness_fault && !attempt.answer.is_null()) record.ending = Ending::answered;
      record.passed.reset();
      if (outcome_of(record, settings, plan.task_time_s) == TaskOutcome::ungraded) grade_attempt(*benchmark, attempt);
      answers.write(dump(encode(attempt)) + '\n');
      raw.tasks.push_back(std::move(record));
    }
    answers.finish();
  }
  show_progress("");

  const Run dated = new_run(run.kind);
  settings.regraded_from = run.id;
  run.id = dated.id;
  run.tool_version = dated.tool_version;
  run.batch.reset();
  run.protocol = run.protocol.substr(0, run.protocol.find('+'));
  note_eval_settings(run, settings);
  seal_protocol(run);
  clean_record(run, raw, {});
  derive(run, raw);
  draft.commit(run, raw);
  return run;
}

}  // namespace tokdyno
