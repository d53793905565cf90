#include "across/comparison_view.hpp"

#include "across/scoreboard_view.hpp"
#include "os/system.hpp"
#include "view/cells.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

std::string letter_of(std::size_t side) {
  return side < 26 ? std::string(1, static_cast<char>('A' + side)) : std::to_string(side + 1);
}

std::string ratio_cell(const std::optional<Ratio>& ratio) {
  return ratio ? format_ratio(ratio->estimate, ratio->low, ratio->high) : std::string(kUnknownCell);
}

Table differences_table(const Comparison& comparison) {
  Table table{.header = {"What differs"}, .text_columns = 1 + comparison.sides.size()};
  for (std::size_t side = 0; side < comparison.sides.size(); ++side) table.header.push_back(letter_of(side));
  for (const auto& [setting, values] : comparison.differences) {
    Strings& row = table.rows.emplace_back(Strings{setting});
    for (const json::value& value : values)
      row.push_back(value.is_null() ? std::string(kUnknownCell) : excerpt(plain_text(value), 48));
  }
  return table;
}

std::vector<Table> figure_tables(const Comparison& comparison) {
  std::vector<Table> tables;
  std::string_view row_name;
  for (const ComparisonLine& line : comparison.lines) {
    if (tables.empty() || tables.back().header[0] != line.protocol) {
      tables.push_back({.header = {line.protocol, ""}, .text_columns = 2});
      Strings& header = tables.back().header;
      for (std::size_t side = 0; side < line.values.size(); ++side) header.push_back(letter_of(side));
      for (std::size_t side = 1; side < line.values.size(); ++side) header.push_back(letter_of(side) + " ÷ A");
      row_name = {};
    }
    // Only the first line of a row names it.
    Strings& cells = tables.back().rows.emplace_back(Strings{line.row == row_name ? "" : line.row, line.label});
    row_name = line.row;
    for (const Figure& value : line.values) cells.push_back(format_figure(value));
    for (std::size_t side = 1; side < line.ratios.size(); ++side) cells.push_back(ratio_cell(line.ratios[side]));
  }
  Strings letters;
  while (letters.size() < comparison.sides.size()) letters.push_back(letter_of(letters.size()));
  if (!comparison.scores.empty()) tables.push_back(score_lines_table(comparison.scores, letters));
  return tables;
}

}  // namespace

std::string render_comparison(const Comparison& comparison) {
  std::string out;
  for (std::size_t side = 0; side < comparison.sides.size(); ++side) {
    const SideInfo& info = comparison.sides[side];
    Strings counts;
    for (const auto& [protocol, count] : info.runs_by_protocol) counts.push_back(counted(count, protocol + " run"));
    const std::string runs = info.runs.size() == 1 ? info.runs[0] : join(counts, ", ");
    out += fmt::format("{}  {}\n", styled(letter_of(side), Style::bold),
                       printable(fmt::format("{} ({})", info.title, runs)));
  }
  if (const Table overview = overview_table(comparison.overview); overview.has_figures())
    out += "\n" + overview.plain();
  if (comparison.sides.size() > 1)
    out += "\n" + (comparison.differences.empty() ? "No setting differs.\n" : differences_table(comparison).plain());

  for (const Table& table : figure_tables(comparison)) out += "\n" + table.plain();
  if (!comparison.notes.empty()) out += "\n";
  for (const std::string& note : comparison.notes) out += paragraph("Note: ", 6, note);
  return out;
}

std::string comparison_as_markdown(const Comparison& comparison, const std::string& machine) {
  std::string out = fmt::format("**{}**\n", markdown_text(machine));
  Strings notes;
  const Table overview = overview_table(comparison.overview);
  const bool overview_has_speeds =
      std::ranges::any_of(comparison.overview, [](const OverviewRow& row) { return row.decode_tok_s.has_value(); });
  if (overview.has_figures()) out += "\n" + overview.markdown();
  if (!overview_has_speeds) {
    for (const Table& table : figure_tables(comparison)) out += "\n" + table.markdown();
    for (std::size_t side = 0; side < comparison.sides.size(); ++side)
      notes.push_back(fmt::format("{} is {}.", letter_of(side), comparison.sides[side].title));
  }
  for (const std::string& note : comparison.notes) {
    const bool is_about_ratios = note == kIntervalsNote || note == kNoIntervalNote;
    if (!overview_has_speeds || !is_about_ratios) notes.push_back(note);
  }
  notes.push_back(fmt::format("Measured with tokdyno {}.", tool_version()));
  out += "\n";
  for (const std::string& note : notes) out += "- " + markdown_text(note) + "\n";
  return out;
}

}  // namespace tokdyno
