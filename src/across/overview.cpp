#include "across/overview.hpp"

#include <ranges>
#include <set>

#include "across/compare.hpp"
#include "across/entries.hpp"
#include "kinds/quality/results.hpp"
#include "kinds/run_kind.hpp"
#include "view/cells.hpp"

namespace tokdyno {
namespace {

std::string divergence_cell(const Figure& divergence) {
  if (!divergence) return std::string(kUnknownCell);
  return *divergence == 0 ? "baseline"
                          : fmt::format("{}, {}", format_figure(divergence), size_of_divergence(*divergence));
}

}  // namespace

std::vector<OverviewRow> overview_of(const std::vector<Side>& sides, const std::vector<Run>& evidence, Strings& notes) {
  std::vector<OverviewRow> rows;
  RunList subjects;
  std::set<std::string> speed_families;
  std::map<std::string, std::set<std::string>> tasks_of_benchmark;
  for (const Side& side : sides) {
    OverviewRow& row = rows.emplace_back(side.name == side.runs.back().id ? title_of(side.runs.back()) : side.name);
    const std::vector<Entry> entries = entries_of(side.runs);
    const Run& run = *subjects.emplace_back(entries.empty() ? &side.runs.back() : &entries.front().described_by());
    if (entries.empty() || !counts_for_headlines(run)) continue;
    const Entry& entry = entries.front();
    row.decode_tok_s = entry.figure("decode_tok_s");
    row.prompt_tok_s = entry.figure("pp512_tok_s");
    row.first_token_ms = entry.figure("ttft_ms");
    row.file_bytes = run.server.file_bytes;
    if (row.decode_tok_s) speed_families.insert(family_of(run));
    if (run.telemetry && row.decode_tok_s) {
      row.vram_bytes = run.telemetry->peak_vram_bytes;
      row.ram_bytes = run.telemetry->peak_ram_bytes();
    }
    for (const auto& [tasks, named] : scores_of_model(evidence, run)) {
      row.scores[named.benchmark] = named.score;
      tasks_of_benchmark[named.benchmark].insert(tasks);
    }
  }
  std::set<std::string> baselines;
  const auto divergences = divergences_of(evidence, subjects);
  for (const auto& [row, divergence] : std::views::zip(rows, divergences)) {
    if (!divergence) continue;
    row.kl_divergence = divergence->kl.score;
    row.kl_baseline = divergence->baseline;
    baselines.insert(divergence->baseline);
  }
  if (!baselines.empty())
    notes.push_back(fmt::format("KL divergence is from {}. {}", join(Strings(std::from_range, baselines), " or "),
                                kDivergenceBasis));
  if (speed_families.size() > 1)
    notes.emplace_back("Some speeds are from chat and some from bench, whose prompts differ.");
  for (const auto& [benchmark, tasks] : tasks_of_benchmark) {
    if (tasks.size() > 1) notes.push_back(fmt::format("The scores on {} are not all of the same tasks.", benchmark));
  }
  return rows;
}

Table overview_table(const std::vector<OverviewRow>& rows) {
  std::set<std::string> benchmarks;
  for (const OverviewRow& row : rows) benchmarks.insert_range(row.scores | std::views::keys);
  Table table;
  for (const OverviewRow& row : rows) {
    std::vector<TitledCell> cells{{"Model", row.name},
                                  {"Decode, tok/s", format_figure(row.decode_tok_s)},
                                  {"Prompt, tok/s", format_figure(row.prompt_tok_s)},
                                  {"First, ms", format_figure(row.first_token_ms)},
                                  {"VRAM", format_size(row.vram_bytes)},
                                  {"RAM", format_size(row.ram_bytes)},
                                  {"File", format_size(row.file_bytes)},
                                  {"KL divergence", divergence_cell(row.kl_divergence)}};
    for (const std::string& benchmark : benchmarks) {
      const auto found = row.scores.find(benchmark);
      const bool has_it = found != row.scores.end();
      cells.push_back({benchmark, has_it ? fmt::format("{:.1f} ± {:.1f}", found->second.score, found->second.se)
                                         : std::string(kUnknownCell)});
    }
    table.add_row(std::move(cells));
  }
  table.drop_empty_columns();
  return table;
}

}  // namespace tokdyno
