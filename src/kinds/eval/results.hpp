#pragma once

#include "kinds/eval/allowance.hpp"
#include "kinds/eval/scores.hpp"

namespace tokdyno {

// Notes of a task that is scored as wrong, and may not be. Each gives the run a warning.
inline constexpr std::string_view kEqualOnlyAsNumbers = "equal as a number, but not as a text";
inline constexpr std::string_view kSearchGivenUp = "the regular expression took too long";

// What one benchmark of a run was asked to do.
struct BenchmarkPlan {
  std::string name;
  std::int64_t subset_tasks = 0;
  int attempts = 1;
  double task_time_s = 300;
  std::string subset_sha256;  // of the tasks, their answers and their order
  std::string grader;
  MaybeText mode;  // how tools were called: "native" or "prompting"
  std::optional<bool> agent_network;
  bool single_request = true;
  Strings departures;  // from the standard benchmark; a score with any is never ranked
};
BOOST_DESCRIBE_STRUCT(BenchmarkPlan, (),
                      (name, subset_tasks, attempts, task_time_s, subset_sha256, grader, mode, agent_network,
                       single_request, departures))

struct EvalSettings {
  Speeds speeds;
  Count context;
  Count max_tokens;  // a cap below the allowance
  std::vector<BenchmarkPlan> benchmarks;
  MaybeText regraded_from;
};
BOOST_DESCRIBE_STRUCT(EvalSettings, (), (speeds, context, max_tokens, benchmarks, regraded_from))

BOOST_DEFINE_ENUM_CLASS(TaskOutcome, solved, wrong, out_of_budget, fault, excluded, ungraded)

// Replays the attempt's requests through a ledger of `seconds`.
TaskOutcome outcome_of(const TaskRecord& task, const EvalSettings& settings, double seconds);

struct GroupScore : Score {
  std::string name;
  std::int64_t tasks = 0;
};
BOOST_DESCRIBE_STRUCT(GroupScore, (Score), (name, tasks))

struct ScoreAtTime : Score {
  double seconds = 0;
};
BOOST_DESCRIBE_STRUCT(ScoreAtTime, (Score), (seconds))

struct TaskDetail {
  std::string id;
  TaskOutcome outcome = TaskOutcome::ungraded;
  std::string note;
  std::int64_t steps = 0;
  std::int64_t prompt_tokens = 0;
  std::int64_t output_tokens = 0;
  Figure cached_percent;
  double charged_s = 0;
  double work_s = 0;
};
BOOST_DESCRIBE_STRUCT(TaskDetail, (),
                      (id, outcome, note, steps, prompt_tokens, output_tokens, cached_percent, charged_s, work_s))
TaskDetail detail_of(const TaskRecord& task, const EvalSettings& settings, double seconds);

struct EvalRow : BenchmarkPlan {
  Figure score;
  Figure se;
  std::int64_t tasks = 0;  // that were scored
  // These count attempts.
  std::int64_t solved = 0;
  std::int64_t wrong = 0;
  std::int64_t out_of_budget = 0;
  std::int64_t faults = 0;
  std::int64_t excluded = 0;
  bool complete = false;
  Figure mean_output_tokens;
  Figure mean_task_s;
  Figure issues_per_night;
  std::vector<GroupScore> by_group;
  std::vector<ScoreAtTime> by_time;
  std::vector<TaskDetail> by_task;  // of the deep tier
  TaskScores task_scores;
};
BOOST_DESCRIBE_STRUCT(EvalRow, (BenchmarkPlan),
                      (score, se, tasks, solved, wrong, out_of_budget, faults, excluded, complete, mean_output_tokens,
                       mean_task_s, issues_per_night, by_group, by_time, by_task, task_scores))

// A total is null unless the run has every benchmark that counts towards it.
struct EvalFindings {
  std::optional<Total> quick_score;
  std::optional<Total> coding_work_score;
};
BOOST_DESCRIBE_STRUCT(EvalFindings, (), (quick_score, coding_work_score))

}  // namespace tokdyno
