#include "report/scores.hpp"

#include <algorithm>

#include "report/style.hpp"

namespace tokdyno {
namespace {

constexpr std::array kTotals{"coding_work_score", "quick_score"};

std::optional<Total> total_named(const Run& run, const char* name) {
  return decode<std::optional<Total>>(at(run.findings, name));
}

Table totals_table(const Run& run) {
  Table table{.header = {"", "Total"}};
  for (const ScoreCategory& category : kCategories)
    table.header.push_back(fmt::format("{}, {:.0f}%", category.name, 100 * category.weight));
  for (const char* name : kTotals) {
    auto total = total_named(run, name);
    if (!total) continue;
    Strings& cells = table.rows.emplace_back(Strings{score_title(name), format_score(*total)});
    for (const ScoreCategory& category : kCategories)
      cells.push_back(format_score(total->categories[std::string(category.name)]));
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

Table cards_table(std::span<const Scorecard> cards) {
  Table table{.header = {"Rank", "Config", "BFCL mode", "Coding work", "Quick tier", "Issues a night"},
              .text_columns = 3};
  for (const ScoredBenchmark& benchmark : kScoredBenchmarks) table.header.emplace_back(benchmark.name);
  for (const Scorecard& card : cards) {
    Strings& cells = table.rows.emplace_back(
        Strings{card.rank.value_or(std::string(kUnknownCell)), card.name + (card.throttled ? " [throttled]" : ""),
                card.bfcl_mode.value_or(std::string(kUnknownCell)), format_score(card.coding_work_score),
                format_score(card.quick_score), format_figure(card.issues_per_night)});
    for (const ScoredBenchmark& benchmark : kScoredBenchmarks) {
      const auto row = card.benchmarks.find(std::string(benchmark.name));
      cells.push_back(format_score(row != card.benchmarks.end() ? score_of(row->second.task_scores) : std::nullopt));
    }
  }
  table.drop_empty_columns();
  return table;
}

}  // namespace

std::string format_score(const std::optional<Score>& score) {
  return score ? fmt::format("{:.1f} ± {:.1f}", score->score, score->se) : std::string(kUnknownCell);
}

std::string format_difference(const PairedDifference& paired) {
  const Figure& p = paired.sign_test_p;
  return fmt::format("{:+.1f} ± {:.1f}{}", paired.difference, paired.se,
                     !p           ? ""
                     : *p < 0.001 ? " (p < 0.001)"
                                  : fmt::format(" (p = {:.3f})", *p));
}

std::string score_title(std::string_view name) {
  const auto* known = std::ranges::find(kScoredBenchmarks, name, &ScoredBenchmark::name);
  return std::string(known != kScoredBenchmarks.end() ? known->title
                     : name == kTotals[0]             ? "Coding-work score"
                     : name == kTotals[1]             ? "Quick-tier score"
                                                      : name);
}

std::vector<Table> eval_tables(const Run& run) {
  const auto rows = decode<std::vector<EvalRow>>(run.results);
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

std::string eval_headline(const Run& run) {
  for (const char* name : kTotals) {
    if (const auto total = total_named(run, name))
      return fmt::format("{} {}", lower(score_title(name)), format_score(*total));
  }
  Strings parts;
  for (const json::value& row : run.results)
    parts.push_back(fmt::format("{} {:.1f}%", text_at(row, "name"), number_at(row, "score").value_or(0)));
  return join(parts, ", ");
}

Table score_lines_table(const std::vector<ScoreLine>& lines, const Strings& side_names) {
  Table table{.header = {"Score, %"}};
  table.header.insert(table.header.end(), side_names.begin(), side_names.end());
  for (std::size_t side = 1; side < side_names.size(); ++side)
    table.header.push_back(fmt::format("{} − {}, paired", side_names[side], side_names[0]));
  for (const ScoreLine& line : lines) {
    Strings& cells = table.rows.emplace_back(Strings{score_title(line.name)});
    for (const auto& score : line.scores) cells.push_back(format_score(score));
    for (const auto& paired : std::span(line.differences).subspan(1))
      cells.push_back(paired ? format_difference(*paired) : std::string(kUnknownCell));
  }
  return table;
}

std::string render_scoreboard(const std::vector<Scorecard>& cards, const std::map<MaybeText, std::string>& machines) {
  std::string out;
  for (auto first = cards.begin(); first != cards.end();) {
    const auto end =
        std::find_if(first, cards.end(), [&](const Scorecard& card) { return card.machine != first->machine; });
    out +=
        styled(printable(machines.at(first->machine)), Style::bold) + "\n" + cards_table({first, end}).plain() + "\n";
    first = end;
  }
  return out + paragraph("", 0,
                         "Percent, ± one standard error. A rank takes all six benchmarks; configs within one combined "
                         "error of a group's leader share "
                         "its rank. Scores compare directly only where the BFCL modes match.");
}

}  // namespace tokdyno
