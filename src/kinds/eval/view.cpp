#include "kinds/eval/view.hpp"

#include "kinds/eval/kind.hpp"
#include "view/measures.hpp"

namespace tokdyno {
namespace {

// Returns the totals that the run has, under their keys among kMeasures. The fuller total comes first.
std::vector<std::pair<std::string_view, Total>> totals_of(const Run& run) {
  const auto& findings = run.findings.get<EvalFindings>();
  std::vector<std::pair<std::string_view, Total>> totals;
  if (findings.coding_work_score) totals.emplace_back("coding_work_score", *findings.coding_work_score);
  if (findings.quick_score) totals.emplace_back("quick_score", *findings.quick_score);
  return totals;
}

std::string unless_zero(std::int64_t count) { return count == 0 ? std::string(kUnknownCell) : std::to_string(count); }

Table benchmarks_table(const std::vector<EvalRow>& rows) {
  Table table;
  for (const EvalRow& row : rows) {
    const auto score = row.score ? std::optional(Score{*row.score, row.se.value_or(0)}) : std::nullopt;
    table.add_row({{"", row.name},
                   {"Score, %", format_score(score)},
                   {"Tasks", std::to_string(row.tasks)},
                   {"Solved", std::to_string(row.solved)},
                   {"Wrong", std::to_string(row.wrong)},
                   {"Out of budget", std::to_string(row.out_of_budget)},
                   {"Faults", unless_zero(row.faults)},
                   {"Excluded", unless_zero(row.excluded)},
                   {"Mean tokens", format_whole(row.mean_output_tokens)},
                   {"Issues a night", format_figure(row.issues_per_night)},
                   {"Tools", format_text(row.mode)}});
  }
  return table;
}

Table totals_table(const Run& run) {
  Table table{.header = {"", "Total"}};
  for (const ScoreCategory& category : kCategories)
    table.header.push_back(fmt::format("{}, {:.0f}%", category.name, 100 * category.weight));
  for (auto& [key, total] : totals_of(run)) {
    Strings& cells = table.rows.emplace_back(Strings{score_title(key), format_score(total)});
    for (const ScoreCategory& category : kCategories)
      cells.push_back(format_score(total.categories[std::string(category.name)]));
  }
  return table;
}

// Benchmarks with one time limit have the same steps, and share a table.
void add_time_tables(const std::vector<EvalRow>& rows, std::vector<Table>& tables) {
  std::map<double, Table> by_limit;
  for (const EvalRow& row : rows) {
    if (row.by_time.empty() || row.solved == 0) continue;
    Table& table = by_limit[row.task_time_s];
    table.header = {"Score if given"};
    Strings& cells = table.rows.emplace_back(Strings{"  " + row.name});
    for (const ScoreAtTime& point : row.by_time) {
      table.header.push_back(fmt::format("{:.{}g} s", point.seconds, point.seconds < 100 ? 2 : 6));
      cells.push_back(fmt::format("{:.1f}", point.score));
    }
  }
  for (auto& [limit, table] : by_limit) tables.push_back(std::move(table));
}

Table tasks_table(const EvalRow& row) {
  Table table{.header = {row.name, "Outcome", "Steps", "Tokens in", "Cached, %", "Tokens out", "Charged, s", "Took, s"},
              .text_columns = 2};
  for (const TaskDetail& task : row.by_task) {
    const std::string outcome = replace_all(std::string(name_of(task.outcome)), "_", " ");
    table.rows.push_back({"  " + task.id, task.note.empty() ? outcome : fmt::format("{}: {}", outcome, task.note),
                          std::to_string(task.steps), std::to_string(task.prompt_tokens),
                          format_figure(task.cached_percent), std::to_string(task.output_tokens),
                          format_figure(task.charged_s), format_figure(task.work_s)});
  }
  return table;
}

// The totals, the groups, the score against time, and the deep tier's tasks.
std::vector<Table> further_tables(const Run& run) {
  const std::vector<EvalRow>& rows = rows_of<EvalRow>(run);
  Table groups{.header = {"By group", "Score, %", "Tasks"}};
  for (const EvalRow& row : rows) {
    for (const GroupScore& group : row.by_group)
      groups.rows.push_back(
          {fmt::format("  {}: {}", row.name, group.name), format_score(group), std::to_string(group.tasks)});
  }
  std::vector<Table> tables{totals_table(run), groups};
  add_time_tables(rows, tables);
  for (const EvalRow& row : rows) tables.push_back(tasks_table(row));
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

Strings eval_notes(const Run& run) {
  const auto settings = decode<EvalSettings>(run.settings);
  const auto first_speed = [](const SpeedCurve& curve) {
    return format_figure(curve.empty() ? Figure() : curve.front().tok_s);
  };
  Strings notes{
      fmt::format("± is one standard error. Allowances were bought at {} tok/s and prompts at {} tok/s at the least "
                  "depth of {} run {}.",
                  first_speed(settings.speeds.generation), first_speed(settings.speeds.prompt), settings.speeds.source,
                  settings.speeds.run)};
  for (const BenchmarkPlan& plan : settings.benchmarks) {
    if (!plan.grader.starts_with("tokdyno"))
      notes.push_back(fmt::format("{} was graded by {}.", plan.name, plan.grader));
    if (plan.agent_network)
      notes.push_back(
          fmt::format("In {}, the agent's commands had {} network.", plan.name, *plan.agent_network ? "the" : "no"));
  }
  if (settings.regraded_from)
    notes.push_back(fmt::format("The answers are those of run {}, graded again.", *settings.regraded_from));
  return notes;
}

}  // namespace

std::string format_score(const std::optional<Score>& score) {
  return score ? fmt::format("{:.1f} ± {:.1f}", score->score, score->se) : std::string(kUnknownCell);
}

std::string format_difference(const PairedDifference& paired) {
  std::string text = fmt::format("{:+.1f} ± {:.1f}", paired.difference, paired.se);
  if (const Figure& p = paired.sign_test_p) text += *p < 0.001 ? " (p < 0.001)" : fmt::format(" (p = {:.3f})", *p);
  return text;
}

std::string score_title(std::string_view name) {
  const auto* known = std::ranges::find(kScoredBenchmarks, name, &ScoredBenchmark::name);
  if (known != kScoredBenchmarks.end()) return std::string(known->title);
  const bool is_a_total = name == "coding_work_score" || name == "quick_score";
  return std::string(is_a_total ? measure_named(name).label : name);
}

RunView view_eval(const Run& run) {
  const std::vector<EvalRow>& rows = rows_of<EvalRow>(run);
  RunView view{.facts = {counted(std::ssize(rows), "benchmark")},
               .notes = eval_notes(run),
               .charts = score_charts(rows),
               .effect_of_departures = "those scores are never ranked"};
  view.add_figures(benchmarks_table(rows));
  view.tables.append_range(further_tables(run));
  return view;
}

std::string eval_headline(const Run& run) {
  if (const auto totals = totals_of(run); !totals.empty()) {
    const auto& [key, total] = totals.front();
    return fmt::format("{} {}", lower(score_title(key)), format_score(total));
  }
  Strings parts;
  for (const EvalRow& row : rows_of<EvalRow>(run))
    parts.push_back(fmt::format("{} {:.1f}%", row.name, row.score.value_or(0)));
  return join(parts, ", ");
}

std::vector<Chart> score_charts(const std::vector<EvalRow>& rows) {
  Chart scores{"Score by benchmark", "Percent solved. Higher is better. Bars are one standard error."};
  Chart by_time{.title = "Score against time budget",
                .caption = "What the same answers would have scored with less time.",
                .x = "Seconds a task",
                .y = "Percent solved"};
  for (const EvalRow& row : rows) {
    if (const auto score = score_of(row.task_scores)) {
      scores.bars.push_back({score_title(row.name), "", format_score(score), row.mode ? Strings{*row.mode} : Strings(),
                             score->score, std::max(0.0, score->score - score->se),
                             std::min(100.0, score->score + score->se)});
    }
    if (row.by_time.empty()) continue;
    Series& series = by_time.series.emplace_back(Series{score_title(row.name)});
    for (const ScoreAtTime& point : row.by_time) series.points.push_back({point.seconds, point.score});
  }
  return {scores, by_time};
}

}  // namespace tokdyno
