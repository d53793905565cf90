#include "kinds/tune/kind.hpp"
#include "kinds/tune/results.hpp"
#include "view/measures.hpp"

namespace tokdyno {

RunView view_tune(const Run& run) {
  const std::vector<TuneRow>& rows = rows_of<TuneRow>(run);
  const auto settings = decode<TuneSettings>(run.settings);
  Table table{.header = {"Settings", "Outcome", title_with_unit(settings.goal), "Gain, %", "Trials"},
              .text_columns = 2};
  Chart chart{"The goal, by settings", "Higher is better. These are short trials, and noisy."};
  for (const TuneRow& row : rows) {
    const std::string outcome = row.note.empty() ? std::string(name_of(row.outcome)) : row.note;
    table.rows.push_back({row.name, replace_all(outcome, "_", " "), format_figure(row.value),
                          format_figure(row.gain_percent), std::to_string(row.trials)});
    chart.add_bar(row.name, row.value);
  }

  RunView view{
      .facts = {counted(std::ssize(rows), "test")}, .tables = {std::move(table)}, .charts = {std::move(chart)}};
  if (const auto& ratio = settings.confirmation.ratio) {
    view.notes.push_back(fmt::format("The winner ÷ the start, in run {}: {}. Trust that over the trials' gain.",
                                     settings.confirmation.run,
                                     format_ratio(ratio->estimate, ratio->low, ratio->high)));
  }
  const auto& winner = run.findings.get<TuneFindings>().winner;
  const auto is_a_kv_type = [](const auto& setting) { return setting.key().starts_with("kv_type"); };
  if (winner && std::ranges::any_of(*winner, is_a_kv_type))
    view.notes.emplace_back("The winner has another KV cache type. `tokdyno quality` shows what that costs.");
  return view;
}

std::string tune_headline(const Run& run) {
  const std::vector<TuneRow>& rows = rows_of<TuneRow>(run);
  return rows.empty() ? "" : "best: " + rows.front().name;
}

}  // namespace tokdyno
