#include <ranges>

#include "kinds/load/kind.hpp"
#include "kinds/load/results.hpp"

namespace tokdyno {
namespace {

Table levels_table(const std::vector<LoadRow>& levels) {
  Table table;
  for (const LoadRow& level : levels) {
    const Spread first_token = level.ttft_ms.value_or(Spread());
    table.add_row({{"", level.valid ? level.name : level.name + " FAILED"},
                   {"OK", format_successes(level.ok, level.requests)},
                   {"Total tok/s", format_figure(level.total_tok_s)},
                   {"Each, tok/s", format_figure(level.decode_tok_s)},
                   {"TTFT, ms", format_figure(median_of(level.ttft_ms))},
                   {"p90", format_figure(first_token.p90)},
                   {"p99", format_figure(first_token.p99)},
                   {"worst", format_figure(greatest_of(level.ttft_ms))},
                   {"Answer, ms", format_figure(median_of(level.latency_ms))},
                   {"tok/J", format_figure(level.tokens_per_joule)},
                   {"In goal", format_yes_no(level.meets_goal)}});
  }
  return table;
}

std::vector<Chart> level_charts(const std::vector<LoadRow>& levels) {
  Chart totals{"All streams together", "tok/s at each level. Higher is better."};
  Chart waits{"First token", "Median ms. Lower is better. Bars span the requests."};
  for (const LoadRow& level : levels) {
    const Strings tags = level.valid ? Strings() : Strings{"invalid"};
    totals.add_bar(level.name, level.total_tok_s, std::nullopt, tags);
    waits.add_bar(level.name, median_of(level.ttft_ms), level.ttft_ms, tags);
  }
  return {totals, waits};
}

}  // namespace

RunView view_load(const Run& run) {
  const std::vector<LoadRow>& levels = rows_of<LoadRow>(run);
  RunView view{.facts = {count_requests(levels)}, .charts = level_charts(levels)};
  view.add_figures(levels_table(levels));
  if (run.status == Status::valid) {
    const LatencyGoal goal = decode<LoadSettings>(run.settings).goal;
    view.notes.push_back(fmt::format("Highest level with the first token within {} ms and a token every {} ms: {}",
                                     goal.ttft_ms, goal.tpot_ms,
                                     run.findings.get<LoadFindings>().highest_level_in_goal.value_or("none")));
  }
  return view;
}

std::string load_headline(const Run& run) {
  for (const LoadRow& level : rows_of<LoadRow>(run) | std::views::reverse) {
    if (level.valid) return headline_figure(level.total_tok_s, "tok/s in all", level.name);
  }
  return "";
}

ComparedRows load_compared(const Run& run) {
  ComparedRows compared;
  for (const LoadRow& level : rows_of<LoadRow>(run)) {
    compared.push_back({.name = level.name,
                        .figures = {{"total_tok_s", "Total tok/s", level.total_tok_s},
                                    {"decode_tok_s", "Each, tok/s", level.decode_tok_s},
                                    {"ttft_ms.median", "TTFT, ms", median_of(level.ttft_ms)},
                                    {"tokens_per_joule", "tok/J", level.tokens_per_joule}},
                        .valid = level.valid,
                        .gpu_energy = level.gpu_energy});
  }
  return compared;
}

}  // namespace tokdyno
