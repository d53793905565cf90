#include "kinds/depth/kind.hpp"
#include "kinds/import/kind.hpp"
#include "kinds/import/results.hpp"

namespace tokdyno {
namespace {

// What sets a test apart from the others of its file.
std::string variant_of(const Run& run, const ImportRow& row) {
  Strings parts;
  if (row.model != run.server.model) parts.push_back(row.model);
  for (const auto& [key, value] : row.settings) {
    const bool follows_the_model = key.starts_with("model_") || key == "size" || key == "params";
    if (!follows_the_model && key != "test_time")
      parts.push_back(fmt::format("{}={}", std::string_view(key), plain_text(value)));
  }
  return excerpt(join(parts, ", "), 90);
}

std::string successes_of(const ShownFigures& figures) {
  if (!figures.ok || !figures.requests) return std::string(kUnknownCell);
  return format_successes(std::llround(*figures.ok), std::llround(*figures.requests));
}

// Only llama-bench says what it ran on.
std::string machine_in_the_file(const Run& run) {
  if (run.server.engine != "llama-bench") return "";
  const json::object source = decode<ImportSettings>(run.settings).source;
  for (const char* key : {"gpu_info", "cpu_info", "backend"}) {
    if (!text_at(source, key).empty()) return std::string(text_at(source, key));
  }
  return "";
}

}  // namespace

RunView view_import(const Run& run) {
  const std::vector<ImportRow>& rows = rows_of<ImportRow>(run);
  const bool has_variants =
      std::ranges::any_of(rows, [&](const ImportRow& row) { return !variant_of(run, row).empty(); });
  Table table{.text_columns = has_variants ? 2U : 1U};
  struct Counts {
    std::int64_t requests;
    std::int64_t ok;
  };
  std::vector<Counts> counts;
  for (const ImportRow& row : rows) {
    const auto figures = decode<ShownFigures>(row.figures);
    std::vector<TitledCell> cells{{"", row.name},
                                  {"tok/s", format_figure(row.tok_s)},
                                  {"± SD", format_figure(row.tok_s_sd)},
                                  {"Each, tok/s", format_figure(figures.stream_tok_s)},
                                  {"Prompt, tok/s", format_figure(figures.prompt_tok_s)},
                                  {"OK", successes_of(figures)},
                                  {"First token, mean ms", format_figure(figures.mean_ttft_ms)},
                                  {"Per token, mean ms", format_figure(figures.mean_tpot_ms)},
                                  {"Load, s", format_figure(figures.load_s)},
                                  {"Total, s", format_figure(figures.total_s)}};
    if (has_variants) cells.insert(cells.begin() + 1, {"", variant_of(run, row)});
    table.add_row(std::move(cells));
    counts.push_back({std::llround(figures.requests.value_or(0)), std::llround(figures.ok.value_or(0))});
  }
  RunView view{.machine = machine_in_the_file(run), .facts = {count_requests(counts)}, .charts = {speed_bars(rows)}};
  view.add_figures(std::move(table));
  return view;
}

std::string import_headline(const Run& run) { return counted(std::ssize(rows_of<ImportRow>(run)), "test"); }

ComparedRows import_compared(const Run& run) {
  ComparedRows compared;
  for (const ImportRow& row : rows_of<ImportRow>(run)) {
    const auto figures = decode<ShownFigures>(row.figures);
    compared.push_back({.name = row.name,
                        .figures = {{"tok_s", "tok/s", row.tok_s, row.samples_tok_s},
                                    {"mean_ttft_ms", "First token, mean ms", figures.mean_ttft_ms},
                                    {"mean_tpot_ms", "Per token, mean ms", figures.mean_tpot_ms}}});
  }
  return compared;
}

}  // namespace tokdyno
