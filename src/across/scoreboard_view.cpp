#include "across/scoreboard_view.hpp"

#include "kinds/eval/view.hpp"
#include "view/cells.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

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
