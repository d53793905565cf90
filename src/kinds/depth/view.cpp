#include "kinds/depth/kind.hpp"

namespace tokdyno {

std::string depth_variant(const Run& run) { return decode<DepthSettings>(run.settings).via; }

RunView view_depth(const Run& run) {
  RunView view = view_speed_tests(run);
  view.method = depth_variant(run) == "server" ? "through the server" : "by llama-bench";
  view.charts = depth_charts({{title_of(run), &run}});
  view.uses_the_cache = true;
  return view;
}

RunView view_speed_tests(const Run& run) {
  const std::vector<DepthRow>& tests = rows_of<DepthRow>(run);
  Table table;
  for (const DepthRow& test : tests) {
    table.add_row({{"", test.name},
                   {"tok/s", format_figure(test.tok_s)},
                   {"± SD", format_figure(test.tok_s_sd)},
                   {"Accepted per step", format_figure(test.accepted_per_step)},
                   {"GPU W", format_figure(test.power_w)},
                   {"tok/J", format_figure(test.tokens_per_joule)},
                   {"CPU W", format_figure(test.cpu_power_w)}});
  }
  RunView view{.facts = {counted(std::ssize(tests), "test")}, .charts = {speed_bars(tests)}};
  view.add_figures(std::move(table));
  return view;
}

std::string depth_headline(const Run& run) {
  const std::vector<DepthRow>& tests = rows_of<DepthRow>(run);
  const auto first = std::ranges::find_if(tests, &DepthRow::generates);
  return first != tests.end() ? headline_figure(first->tok_s, "tok/s", first->name) : "";
}

ComparedRows depth_compared(const Run& run) {
  ComparedRows compared;
  for (const DepthRow& test : rows_of<DepthRow>(run)) {
    compared.push_back({.name = test.name,
                        .figures = {{"tok_s", "tok/s", test.tok_s, test.samples_tok_s},
                                    {"power_w", "GPU W", test.power_w},
                                    {"tokens_per_joule", "tok/J", test.tokens_per_joule}},
                        .gpu_energy = test.gpu_energy});
  }
  return compared;
}

std::vector<Chart> depth_charts(const NamedLadders& ladders) {
  const auto chart_of = [&](const char* title, bool (SpeedFigures::*is_shown)() const) {
    Chart chart{.title = title,
                .caption = "Higher is better. Bars are one standard deviation.",
                .x = "Tokens already in the context",
                .y = "tok/s"};
    for (const auto& [name, run] : ladders) {
      Series& series = chart.series.emplace_back(Series{name});
      for (const DepthRow& test : rows_of<DepthRow>(*run)) {
        if (!test.tok_s || !(test.*is_shown)()) continue;
        const double sd = test.tok_s_sd.value_or(0);
        series.points.push_back({static_cast<double>(test.depth), *test.tok_s, *test.tok_s - sd, *test.tok_s + sd});
      }
    }
    return chart;
  };
  return {chart_of("Generation by context depth", &SpeedFigures::generates),
          chart_of("Prompt reading by context depth", &SpeedFigures::reads_a_prompt)};
}

}  // namespace tokdyno
