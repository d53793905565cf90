#include "report/comparison.hpp"

#include "report/metrics.hpp"
#include "report/scores.hpp"
#include "report/style.hpp"
#include "report/summary.hpp"

namespace tokdyno {
namespace {

std::string letter_of(std::size_t side) {
  return side < 26 ? std::string(1, static_cast<char>('A' + side)) : std::to_string(side + 1);
}

std::string format_ratio(const std::optional<Ratio>& ratio) {
  if (!ratio) return std::string(kUnknownCell);
  return fmt::format("{:.3f}", ratio->estimate) +
         (ratio->low ? fmt::format(" ({:.3f}–{:.3f})", *ratio->low, *ratio->high) : "");
}

std::string render_differences(const Comparison& comparison) {
  if (comparison.differences.empty()) return "No setting differs.\n";
  Table table{.header = {"What differs"}, .text_columns = 1 + comparison.sides.size()};
  for (std::size_t side = 0; side < comparison.sides.size(); ++side) table.header.push_back(letter_of(side));
  for (const auto& [setting, values] : comparison.differences) {
    Strings& row = table.rows.emplace_back(Strings{setting});
    for (const json::value& value : values)
      row.push_back(value.is_null() ? std::string(kUnknownCell) : excerpt(plain_text(value), 48));
  }
  return table.plain();
}

}  // namespace

Comparison compare_sides(const std::vector<Side>& sides) {
  return compare(sides, [](const Run& run) {
    std::vector<Compared> figures;
    for (const Metric& metric : metrics_of(run)) {
      if (metric.compared)
        figures.push_back({metric.path + std::string(metric.form == Metric::median ? ".median" : ""), metric.label});
    }
    return figures;
  });
}

std::string render_comparison(const Comparison& comparison) {
  std::string out;
  for (std::size_t side = 0; side < comparison.sides.size(); ++side) {
    const SideInfo& info = comparison.sides[side];
    Strings counts;
    for (const auto& [protocol, count] : info.runs_by_protocol) counts.push_back(counted(count, protocol + " run"));
    out += fmt::format(
        "{}  {}\n", styled(letter_of(side), Style::bold),
        printable(fmt::format("{} ({})", info.title, info.runs.size() == 1 ? info.runs[0] : join(counts, ", "))));
  }
  out += "\n" + render_differences(comparison);

  std::vector<Table> tables;
  std::string_view row_name;
  for (const ComparisonLine& line : comparison.lines) {
    if (tables.empty() || tables.back().header[0] != line.protocol) {
      Strings& header = tables.emplace_back(Table{.header = {line.protocol, ""}, .text_columns = 2}).header;
      for (std::size_t side = 0; side < line.values.size(); ++side) header.push_back(letter_of(side));
      for (std::size_t side = 1; side < line.values.size(); ++side) header.push_back(letter_of(side) + " ÷ A");
      row_name = {};
    }
    Strings& cells = tables.back().rows.emplace_back(
        Strings{std::exchange(row_name, line.row) == line.row ? "" : line.row, line.label});
    for (const Figure& value : line.values) cells.push_back(format_figure(value));
    for (std::size_t side = 1; side < line.ratios.size(); ++side) cells.push_back(format_ratio(line.ratios[side]));
  }
  Strings letters;
  while (letters.size() < comparison.sides.size()) letters.push_back(letter_of(letters.size()));
  if (!comparison.scores.empty()) tables.push_back(score_lines_table(comparison.scores, letters));
  for (const Table& table : tables) out += "\n" + table.plain();
  if (!comparison.notes.empty()) out += "\n";
  for (const std::string& note : comparison.notes) out += paragraph("Note: ", 6, note);
  return out;
}

std::string render_latency_models(const std::vector<Run>& runs) {
  constexpr std::array kColumns{Metric{"prompt_tokens.median", "In", Metric::whole},
                                Metric{"completion_tokens.median", "Out", Metric::whole},
                                Metric{"ok", "OK", Metric::successes},
                                Metric{"ttfc_s", "First content, s", Metric::median},
                                Metric{"generation_tokens_s", "Generation, tok/s", Metric::median},
                                Metric{"characters_s.median", "Chars/s"},
                                Metric{"client_total_s.median", "Total, s"},
                                Metric{"generating_memory.heap_bytes", "Heap", Metric::bytes},
                                Metric{"generating_memory.gpu_bytes", "GPU memory", Metric::bytes},
                                Metric{"resident_bytes", "Listed size", Metric::bytes}};
  Table table{.header = {"Model", "Condition"}, .text_columns = 2};
  for (const Metric& column : kColumns) table.header.emplace_back(column.label);
  for (const Run& run : runs) {
    std::string model =
        model_of(run) + (run.status == Status::valid && run.tags.empty() ? "" : " [" + status_with_tags(run) + "]");
    for (const json::value& row : run.results) {
      Strings& cells = table.rows.emplace_back(Strings{std::exchange(model, ""), std::string(text_at(row, "name"))});
      for (const Metric& column : kColumns) cells.push_back(format_cell(row, column));
    }
  }
  table.drop_empty_columns();
  return table.plain() + "\n" +
         paragraph("", 0,
                   fmt::format("Medians, with the range. Memory is the peak while generating, sampled every {} ms; the "
                               "columns overlap. "
                               "Whether the answers are right is not measured.",
                               kSampleInterval / kMillisecond));
}

}  // namespace tokdyno
