#include "kinds/ab/kind.hpp"
#include "kinds/ab/results.hpp"
#include "report/presentation.hpp"
#include "view/measures.hpp"

namespace tokdyno {
namespace {

std::string verdict_in_words(const AbRow& row) {
  if (!row.ratio.low) return "too few blocks";
  if (row.verdict == kSideA) return "A is better";
  return row.verdict == kSideB ? "B is better" : "too close to call";
}

std::string ratio_in_figures(const AbRow& row) {
  return format_ratio(row.ratio.estimate, row.ratio.low, row.ratio.high);
}

}  // namespace

RunView view_ab(const Run& run) {
  Table table{.header = {"", "Verdict", "A", "B", "B ÷ A (95%)", "Blocks"}, .text_columns = 2};
  for (const AbRow& row : rows_of<AbRow>(run)) {
    table.rows.push_back({title_with_unit(row.name), verdict_in_words(row), format_figure(row.a), format_figure(row.b),
                          ratio_in_figures(row), std::to_string(row.blocks)});
  }
  RunView view{.facts = {"interleaved", "paired by prompt"}, .tables = {std::move(table)}};
  const auto settings = decode<AbSettings>(run.settings);
  for (const Run& side : settings.sides)
    view.notes.push_back(fmt::format("{}: {}", view.notes.empty() ? "A" : "B", heading_of(side)));
  return view;
}

std::string ab_headline(const Run& run) {
  const std::vector<AbRow>& rows = rows_of<AbRow>(run);
  return rows.empty() ? "" : fmt::format("{}: {}", verdict_in_words(rows.front()), ratio_in_figures(rows.front()));
}

}  // namespace tokdyno
