#include "kinds/bench/kind.hpp"

namespace tokdyno {
namespace {

std::string depths_in_words(const std::vector<std::int64_t>& depths) {
  Strings words;
  for (const std::int64_t depth : depths) words.push_back(format_depth(depth));
  return join(words, " and ");
}

Chart bench_chart(const Run& run, const char* title, Figure BenchRow::* speed,
                  std::optional<Interval> BenchRow::* interval) {
  Chart chart{.title = title,
              .caption = "Higher is better. Bars are 95% intervals.",
              .x = "Tokens already in the context",
              .y = "tok/s"};
  Series& series = chart.series.emplace_back(Series{title_of(run)});
  for (const BenchRow& row : rows_of<BenchRow>(run)) {
    if (!(row.*speed)) continue;
    const Interval range = (row.*interval).value_or(Interval{*(row.*speed), *(row.*speed)});
    series.points.push_back({static_cast<double>(row.depth), *(row.*speed), range.low, range.high});
  }
  return chart;
}

}  // namespace

SpeedLine speed_line_of(const Run& run) {
  const auto& findings = run.findings.get<BenchFindings>();
  SpeedLine line{.name = title_of(run),
                 .vram_bytes = findings.vram_bytes,
                 .ram_bytes = findings.ram_bytes,
                 .load_s = findings.load_s};
  for (const BenchRow& row : rows_of<BenchRow>(run)) {
    line.decode_tok_s[row.depth] = {row.decode_tok_s, row.decode_interval};
    line.prompt_tok_s[row.depth] = {row.prompt_tok_s, row.prompt_interval};
  }
  if (const BenchRow* row = shallowest_row(run)) {
    line.first_token_ms = {row->first_token_ms, row->first_token_interval};
    line.tokens_per_joule = row->tokens_per_joule;
  }
  Strings remarks = run.tags;
  if (run.status != Status::valid) remarks.insert(remarks.begin(), std::string(name_of(run.status)));
  line.remark = join(remarks, ", ");
  return line;
}

std::string what_bench_left_out(const Run& run) {
  Strings parts;
  if (const auto slow = decode<BenchSettings>(run.settings).too_slow_depths; !slow.empty())
    parts.push_back(
        fmt::format("It went less deep, since {} would take too long here. A larger --budget reaches further.",
                    depths_in_words(slow)));
  if (const auto unfit = decode<DepthSettings>(run.settings).skipped_depths; !unfit.empty())
    parts.push_back(fmt::format("Its context does not hold {}.", depths_in_words(unfit)));
  for (const auto& [test, reason] : run.unknown) {
    if (test.starts_with("pp")) parts.push_back(fmt::format("{} is not known, since {}.", test, reason));
  }
  return join(parts, " ");
}

RunView view_bench(const Run& run) {
  const std::vector<BenchRow>& rows = rows_of<BenchRow>(run);
  Table table;
  for (const BenchRow& row : rows) {
    table.add_row({{"", row.name},
                   {"Decode, tok/s", format_estimated({row.decode_tok_s, row.decode_interval})},
                   {"Prompt, tok/s", format_estimated({row.prompt_tok_s, row.prompt_interval})},
                   {"First token, ms", format_estimated({row.first_token_ms, row.first_token_interval})},
                   {"Accepted per step", format_figure(row.accepted_per_step)},
                   {"GPU W", format_figure(&row == &rows.front() ? row.power_w : std::nullopt)},
                   {"tok/J", format_figure(&row == &rows.front() ? row.tokens_per_joule : std::nullopt)}});
  }
  RunView view{
      .facts = {counted(std::ssize(rows), "depth")},
      .charts = {bench_chart(run, "Generation by context depth", &BenchRow::decode_tok_s, &BenchRow::decode_interval),
                 bench_chart(run, "Prompt reading by context depth", &BenchRow::prompt_tok_s,
                             &BenchRow::prompt_interval)},
      .uses_the_cache = true};
  view.add_figures(std::move(table));
  view.notes.emplace_back("± is the 95% interval.");
  const auto& findings = run.findings.get<BenchFindings>();
  if (findings.load_s) view.notes.back() += fmt::format(" The model loaded in {} s.", format_figure(findings.load_s));
  if (findings.start_temperature_c)
    view.notes.back() += fmt::format(" The GPU began at {} °C.", *findings.start_temperature_c);
  return view;
}

std::string bench_headline(const Run& run) {
  const std::vector<BenchRow>& rows = rows_of<BenchRow>(run);
  return rows.empty() ? "" : headline_figure(rows.front().decode_tok_s, "tok/s", rows.front().name);
}

ComparedRows bench_compared(const Run& run) {
  ComparedRows compared;
  for (const BenchRow& row : rows_of<BenchRow>(run)) {
    compared.push_back({.name = row.name,
                        .figures = {{"decode_tok_s", "Decode, tok/s", row.decode_tok_s, row.decode_samples_tok_s},
                                    {"prompt_tok_s", "Prompt, tok/s", row.prompt_tok_s, row.prompt_samples_tok_s}},
                        .gpu_energy = row.gpu_energy});
  }
  return compared;
}

}  // namespace tokdyno
