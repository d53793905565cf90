#include <ranges>
#include <set>

#include "checks/conditions.hpp"
#include "kinds/eval/kind.hpp"
#include "kinds/eval/results.hpp"

namespace tokdyno {
namespace {

using TaskRecords = std::vector<const TaskRecord*>;

constexpr std::int64_t kLargestSubset = 1'000'000;
// The shares of a task's time limit at which the score is worked out again. For five minutes, the least is 5 s.
constexpr std::array kTimeShares{1.0 / 60, 1.0 / 30, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0};

bool is_scored(TaskOutcome outcome) { return outcome <= TaskOutcome::out_of_budget; }

Ledger replay(const TaskRecord& task, const EvalSettings& settings, double seconds) {
  Ledger ledger(settings.speeds, seconds, settings.context);
  for (const MeteredStep& step : task.steps) ledger.charge(step);
  return ledger;
}

class RowMaker {
 public:
  RowMaker(const BenchmarkPlan& plan, const EvalSettings& settings, const Raw& raw) : plan_(plan), settings_(settings) {
    std::set<std::pair<std::int64_t, int>> seen;
    for (const TaskRecord& task : raw.tasks) {
      if (task.benchmark != plan.name) continue;
      const bool is_new = seen.emplace(task.place, task.attempt).second;
      if (task.place < 0 || task.place >= plan.subset_tasks || !is_new)
        refuse("tasks.jsonl is damaged: {} is twice in it, or outside the subset", excerpt(task.id));
      attempts_.push_back(&task);
    }
  }

  [[nodiscard]] EvalRow row() const {
    EvalRow row{plan_};
    row.task_scores = task_scores(attempts_, plan_.task_time_s);
    count_outcomes(row);
    const auto score = score_of(row.task_scores);
    if (!score) return row;
    row.score = score->score;
    row.se = score->se;
    row.tasks = std::ranges::count_if(row.task_scores, &Figure::has_value);
    if (plan_.name == "swebench") row.issues_per_night = issues_per_night(row.mean_task_s, score->score);
    add_groups(row);
    if (!plan_.single_request) return row;
    for (const double share : kTimeShares) {
      const double seconds = share * plan_.task_time_s;
      row.by_time.push_back({score_of(task_scores(attempts_, seconds)).value(), seconds});
    }
    return row;
  }

 private:
  [[nodiscard]] TaskScores task_scores(const TaskRecords& attempts, double seconds) const {
    std::vector<Values> tries(static_cast<std::size_t>(plan_.subset_tasks));
    for (const TaskRecord* task : attempts) {
      if (!is_scored(outcome_of(*task, settings_, plan_.task_time_s))) continue;
      const bool solved = outcome_of(*task, settings_, seconds) == TaskOutcome::solved;
      tries[static_cast<std::size_t>(task->place)].push_back(solved ? 1 : 0);
    }
    TaskScores scores;
    for (const Values& task : tries) scores.push_back(mean_of(task));
    return scores;
  }

  void count_outcomes(EvalRow& row) const {
    std::map<TaskOutcome, std::int64_t> counts;
    std::vector<TaskDetail> scored;
    for (const TaskRecord* task : attempts_) {
      const TaskDetail detail = detail_of(*task, settings_, plan_.task_time_s);
      ++counts[detail.outcome];
      if (is_deep(plan_.name)) row.by_task.push_back(detail);
      if (is_scored(detail.outcome)) scored.push_back(detail);
    }
    row.solved = counts[TaskOutcome::solved];
    row.wrong = counts[TaskOutcome::wrong];
    row.out_of_budget = counts[TaskOutcome::out_of_budget];
    row.faults = counts[TaskOutcome::fault];
    row.excluded = counts[TaskOutcome::excluded];
    row.complete = !scored.empty() && std::ssize(scored) + row.excluded == plan_.subset_tasks * plan_.attempts;
    row.mean_output_tokens = mean_of(collect(scored, &TaskDetail::output_tokens));
    row.mean_task_s = mean_of(collect(scored, &TaskDetail::work_s));
  }

  void add_groups(EvalRow& row) const {
    std::map<std::string, std::map<std::int64_t, Figure>> groups;
    for (const TaskRecord* task : attempts_) {
      const Figure& share = row.task_scores[static_cast<std::size_t>(task->place)];
      if (!task->group.empty() && share) groups[task->group][task->place] = share;
    }
    for (const auto& [name, tasks] : groups) {
      const auto shares = tasks | std::views::values;
      row.by_group.push_back({score_of({shares.begin(), shares.end()}).value(), name, std::ssize(tasks)});
    }
  }

  const BenchmarkPlan& plan_;
  const EvalSettings& settings_;
  TaskRecords attempts_;
};

Check check_all_scored(const std::vector<EvalRow>& rows, const Raw& raw, bool interrupted) {
  const auto engine = std::ranges::count(raw.tasks, Ending::engine_fault, &TaskRecord::ending);
  const auto harness = std::ranges::count(raw.tasks, Ending::harness_fault, &TaskRecord::ending);
  if (engine + harness > 0) {
    return {"all_scored", Verdict::fail,
            fmt::format("After retries, {} still failed in the engine and {} in the sandbox or harness. They are not "
                        "counted as wrong. The same command tries those again, and keeps the rest.",
                        counted(engine, "attempt"), harness)};
  }
  const auto short_row = std::ranges::find(rows, false, &EvalRow::complete);
  if (short_row == rows.end()) return {"all_scored", Verdict::pass, "Every attempt was answered and graded."};
  if (short_row->excluded == short_row->subset_tasks * short_row->attempts)
    return {"all_scored", Verdict::fail, fmt::format("No task of {} works on this machine.", short_row->name)};
  return {"all_scored", interrupted ? Verdict::unknown : Verdict::fail,
          fmt::format("{} is not finished. The same command goes on from here.", short_row->name)};
}

Check check_speed_run(const Speeds& speeds) {
  if (speeds.throttled == true) {
    return {"speeds", Verdict::warn,
            fmt::format("The allowances come from run {}, in which the GPU throttled, so this score is "
                        "not ranked. Improve the cooling or lower the power limit.",
                        speeds.run)};
  }
  return {"speeds", Verdict::pass, fmt::format("The allowances were fixed beforehand, from run {}.", speeds.run)};
}

// Adds a warning for each kind of doubtful attempt, with the number of such attempts.
void check_attempts(Run& run, const Raw& raw, const Count& context) {
  const auto warn = [&](const char* name, auto applies, std::string_view text) {
    if (const auto count = std::ranges::count_if(raw.tasks, applies); count > 0)
      run.checks.push_back({name, Verdict::warn, fmt::format("In {}, {}", counted(count, "attempt"), text)});
  };
  warn(
      "retries", [](const TaskRecord& task) { return task.retries > 0 && task.ending <= Ending::context_full; },
      "a fault of the engine or the sandbox made it start again. Only the last try counts.");
  warn(
      "cache_counts", [](const TaskRecord& task) { return task.steps.size() > 1 && !task.steps.back().cached_tokens; },
      "the server did not say how much of a prompt it had cached, so each prompt was charged in full.");
  const auto filled = [&](const TaskRecord& task) {
    const MeteredStep last = task.steps.empty() ? MeteredStep{.finished = true} : task.steps.back();
    // Engines keep a token or two of the context for themselves.
    return task.ending == Ending::context_full ||
           (!last.finished && context && last.prompt_tokens + last.output_tokens + 8 >= *context);
  };
  warn("context", filled, "the context ran out before the time did. A longer context may score higher.");
  warn(
      "server_cap",
      [&](const TaskRecord& task) {
        const MeteredStep last = task.steps.empty() ? MeteredStep() : task.steps.back();
        return !last.finished && last.output_tokens > 0 && last.output_tokens < last.max_tokens && !filled(task);
      },
      "the server cut an answer short of its allowance, which counts as unfinished. Check its own limit on answers.");
  warn(
      "graded_as_text", [](const TaskRecord& task) { return task.note == kEqualOnlyAsNumbers; },
      "the reply had the answer's value but not its spelling, such as 2.5 for 2.50, and is scored as wrong. If those "
      "answers are numbers, give their tasks the grader 'number'.");
  warn(
      "slow_expression", [](const TaskRecord& task) { return task.note == kSearchGivenUp; },
      "the regular expression had found no match when its search was given up, and the reply is scored as wrong. "
      "One without look-arounds and back-references always finishes.");
  warn(
      "environment", [](const TaskRecord& task) { return task.ending == Ending::unfit; },
      "the task's reference solution fails on this machine, so the task is left out of the score.");
}

}  // namespace

TaskOutcome outcome_of(const TaskRecord& task, const EvalSettings& settings, double seconds) {
  if (task.ending == Ending::unfit) return TaskOutcome::excluded;
  if (task.ending == Ending::engine_fault || task.ending == Ending::harness_fault) return TaskOutcome::fault;
  if (task.ending == Ending::context_full || replay(task, settings, seconds).spent()) return TaskOutcome::out_of_budget;
  if (!task.passed) return TaskOutcome::ungraded;
  return *task.passed ? TaskOutcome::solved : TaskOutcome::wrong;
}

TaskDetail detail_of(const TaskRecord& task, const EvalSettings& settings, double seconds) {
  TaskDetail detail{task.id, outcome_of(task, settings, seconds), task.note, std::ssize(task.steps)};
  Count cached = 0;
  for (const MeteredStep& step : task.steps) {
    detail.prompt_tokens += step.prompt_tokens;
    detail.output_tokens += step.output_tokens;
    // As in the ledger, a task's first prompt never counts as cached.
    if (&step != &task.steps.front())
      cached = cached && step.cached_tokens ? Count(*cached + *step.cached_tokens) : std::nullopt;
  }
  detail.cached_percent = divide(cached, static_cast<double>(detail.prompt_tokens) / 100);
  detail.charged_s = seconds - replay(task, settings, seconds).seconds_left();
  detail.work_s = to_seconds(task.work_ns);
  return detail;
}

void derive_eval(Run& run, const Raw& raw) {
  const auto settings = decode<EvalSettings>(run.settings);
  if (settings.speeds.prompt.empty() || settings.speeds.generation.empty()) refuse("the run has no speeds");
  std::vector<EvalRow> rows;
  BenchmarkScores scores;
  for (const BenchmarkPlan& plan : settings.benchmarks) {
    if (plan.subset_tasks < 0 || plan.subset_tasks > kLargestSubset) refuse("the subset's size is damaged");
    const EvalRow& row = rows.emplace_back(RowMaker(plan, settings, raw).row());
    if (row.complete) scores[row.name] = row.task_scores;
    if (!row.score) run.unknown[row.name] = "none of its tasks was scored";
  }
  run.findings.set(EvalFindings{total_of(scores, Tier::quick), total_of(scores, Tier::both)});

  // A budget is in tokens, so only the speed run's throttling can change a score.
  run.throttled = settings.speeds.throttled;
  if (run.throttled == true) run.tags.emplace_back("throttled");
  if (!run.throttled) run.unknown["throttled"] = "the speed run could not tell";
  run.checks = {check_all_scored(rows, raw, run.interrupted_by.has_value()), check_speed_run(settings.speeds)};
  check_attempts(run, raw, settings.context);
  run.results.set(std::move(rows));
  if (run.launch) check_launch(*run.launch, run.checks);
}

}  // namespace tokdyno
