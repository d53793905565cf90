#include "kinds/quality/kind.hpp"
#include "kinds/quality/results.hpp"
#include "report/presentation.hpp"

namespace tokdyno {
namespace {

std::string with_error(const Figure& value, const Figure& error, int decimals) {
  if (!value) return std::string(kUnknownCell);
  if (!error) return fmt::format("{:.{}f}", *value, decimals);
  return fmt::format("{0:.{2}f} ± {1:.{2}f}", *value, *error, decimals);
}

std::string perplexity_of(const QualityRow& row) { return with_error(row.perplexity, row.perplexity_se, 3); }
std::string divergence_of(const QualityRow& row) { return with_error(row.kl_divergence, row.kl_divergence_se, 6); }

}  // namespace

std::string_view size_of_divergence(double divergence) {
  if (divergence < 0.003) return "negligible";
  if (divergence < 0.02) return "very small";
  if (divergence < kNoticeableDivergence) return "small";
  return divergence < 0.2 ? "noticeable" : "large";
}

Table quality_table(const std::vector<Run>& runs) {
  Table table;
  for (const Run& run : runs) {
    for (const QualityRow& row : rows_of<QualityRow>(run)) {
      table.add_row({{"", model_of(run)},
                     {"Perplexity", perplexity_of(row)},
                     {"KL divergence", divergence_of(row)},
                     {"Loss", row.kl_divergence ? std::string(size_of_divergence(*row.kl_divergence))
                                                : std::string(kUnknownCell)},
                     {"Same top token, %", with_error(row.top_token_percent, row.top_token_percent_se, 1)}});
    }
  }
  table.drop_empty_columns();
  return table;
}

RunView view_quality(const Run& run) {
  RunView view{.facts = {counted(std::ssize(rows_of<QualityRow>(run)), "test")},
               .titles_of_unknowns = {{"kl_divergence", "KL divergence"}}};
  view.add_figures(quality_table({run}));
  const auto settings = decode<QualitySettings>(run.settings);
  if (settings.scored_tokens) {
    std::string note = fmt::format("± is one standard error, over {} tokens.", *settings.scored_tokens);
    if (settings.baseline) note += fmt::format(" The baseline is {}.", settings.baseline->config);
    view.notes.push_back(std::move(note));
    if (settings.baseline) view.notes.emplace_back(kDivergenceBasis);
  }
  return view;
}

std::string quality_headline(const Run& run) {
  const std::vector<QualityRow>& rows = rows_of<QualityRow>(run);
  if (rows.empty()) return "";
  const QualityRow& row = rows.front();
  return row.kl_divergence ? "KL " + divergence_of(row) : "perplexity " + perplexity_of(row);
}

ComparedRows quality_compared(const Run& run) {
  ComparedRows compared;
  for (const QualityRow& row : rows_of<QualityRow>(run)) {
    compared.push_back({.name = row.name,
                        .figures = {{"perplexity", "Perplexity", row.perplexity},
                                    {"kl_divergence", "KL divergence", row.kl_divergence}}});
  }
  return compared;
}

}  // namespace tokdyno
