#include "kinds/tune/kind.hpp"
#include "kinds/tune/results.hpp"
#include "view/measures.hpp"
#include "view/speed_table.hpp"

namespace tokdyno {
namespace {

SpeedLine line_of_trials(const Run& run, const TuneRow& row, const std::string& goal) {
  const TrialFigures& figures = row.figures;
  // A trial of the first release has only its goal's figure.
  const auto or_the_goal = [&](const Figure& figure, const char* key) {
    return !figure && goal == key ? row.value : figure;
  };
  SpeedLine line{.remark = replace_all(row.note.empty() ? std::string(name_of(row.outcome)) : row.note, "_", " "),
                 .decode_tok_s = {{0, {or_the_goal(figures.decode_tok_s, "decode_tok_s")}}},
                 .prompt_tok_s = {{0, {or_the_goal(figures.prompt_tok_s, "prompt_tok_s")}}},
                 .first_token_ms = {figures.first_token_ms},
                 .vram_bytes = figures.vram_bytes,
                 .ram_bytes = figures.ram_bytes,
                 .tokens_per_joule = or_the_goal(figures.tokens_per_joule, "tokens_per_joule"),
                 .load_s = figures.load_s};
  if (row.outcome == TrialOutcome::measured) line.remark = row.settings.empty() ? "start" : "";
  // Each line shows every setting that any trial changed.
  for (const TuneRow& other : rows_of<TuneRow>(run)) {
    for (const auto& setting : other.settings) {
      const json::value& own = at(row.settings, setting.key());
      merge(line.settings,
            {{setting.key(), own.is_null() && run.launch ? at(run.launch->settings, setting.key()) : own}});
    }
  }
  return line;
}

}  // namespace

RunView view_tune(const Run& run) {
  const std::vector<TuneRow>& rows = rows_of<TuneRow>(run);
  const auto settings = decode<TuneSettings>(run.settings);
  Chart chart{title_with_unit(settings.goal) + ", by settings", "Higher is better. These are short trials, and noisy."};
  std::vector<SpeedLine> lines;
  for (const TuneRow& row : rows) {
    lines.push_back(line_of_trials(run, row, settings.goal));
    chart.add_bar(row.name, row.value);
  }
  Table table = speed_table(lines);
  append(table.header, {"Gain, %", "Trials"});
  for (std::size_t i = 0; i < rows.size(); ++i)
    append(table.rows[i], {format_figure(rows[i].gain_percent), std::to_string(rows[i].trials)});

  RunView view{
      .facts = {counted(std::ssize(rows), "test")}, .tables = {std::move(table)}, .charts = {std::move(chart)}};
  view.notes.push_back(fmt::format("The best {} comes first. Speeds are in tok/s.",
                                   lower(split(title_with_unit(settings.goal), ',').front())));
  if (!rows.empty() && rows.front().value) view.notes.back() += fmt::format(" The winner is {}.", rows.front().name);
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
