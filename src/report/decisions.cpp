#include "report/decisions.hpp"

#include "analysis/entries.hpp"
#include "report/style.hpp"
#include "report/summary.hpp"

namespace tokdyno {
namespace {

std::string measure_title(std::string_view key) {
  if (key == "prompt_tok_s") return "Prompt, tok/s";
  const auto* measure = std::ranges::find(kMeasures, key, &Measure::key);
  return measure != kMeasures.end() ? fmt::format("{}, {}", measure->label, measure->unit) : std::string(key);
}

std::string ratio_text(const json::value& ratio) {
  const std::string estimate = fmt::format("{:.3f}", number_at(ratio, "estimate").value_or(0));
  return number_at(ratio, "low") ? fmt::format("{} ({:.3f}–{:.3f})", estimate, *number_at(ratio, "low"),
                                               number_at(ratio, "high").value_or(0))
                                 : estimate;
}

std::string verdict_text(const json::value& row) {
  if (at(row, "ratio.low").is_null()) return "too few blocks";
  const std::string_view verdict = text_at(row, "verdict");
  return verdict == "a" ? "A is better" : verdict == "b" ? "B is better" : "too close to call";
}

std::string with_error(const json::value& row, const std::string& key, int digits) {
  const Figure value = number_at(row, key);
  const Figure error = number_at(row, key + "_se");
  if (value && !error) return fmt::format("{:.{}f}", *value, digits);
  return value ? fmt::format("{0:.{2}f} ± {1:.{2}f}", *value, *error, digits) : std::string(kUnknownCell);
}

}  // namespace

bool is_decision(const Run& run) { return run.kind == "ab" || run.kind == "quality" || run.kind == "tune"; }

Table quality_table(const std::vector<Run>& runs) {
  Table table{.header = {"", "Perplexity", "KL divergence", "Same top token, %"}};
  for (const Run& run : runs) {
    for (const json::value& row : run.results)
      table.rows.push_back({model_of(run), with_error(row, "perplexity", 3), with_error(row, "kl_divergence", 6),
                            with_error(row, "top_token_percent", 1)});
  }
  table.drop_empty_columns();
  return table;
}

Table decision_table(const Run& run) {
  if (run.kind == "quality") return quality_table({run});
  Table table{.header = run.kind == "ab" ? Strings{"", "Verdict", "A", "B", "B ÷ A (95%)", "Blocks"}
                                         : Strings{"Settings", "Outcome", measure_title(text_at(run.settings, "goal")),
                                                   "Gain, %", "Trials"},
              .text_columns = 2};
  for (const json::value& row : run.results) {
    const auto figure = [&](const char* key) { return format_figure(number_at(row, key)); };
    table.rows.push_back(
        run.kind == "ab"
            ? Strings{measure_title(text_at(row, "name")), verdict_text(row), figure("a"), figure("b"),
                      ratio_text(at(row, "ratio")), plain_text(at(row, "blocks"))}
            : Strings{
                  std::string(text_at(row, "name")),
                  replace_all(std::string(text_at(row, text_at(row, "note").empty() ? "outcome" : "note")), "_", " "),
                  figure("value"), figure("gain_percent"), plain_text(at(row, "trials"))});
  }
  return table;
}

Strings decision_notes(const Run& run) {
  Strings notes;
  for (const json::value& side : list_at(run.settings, "sides"))
    notes.push_back(fmt::format("{}: {}", notes.empty() ? "A" : "B", heading_of(decode<Run>(side))));
  if (run.kind == "quality") {
    const std::string_view baseline = text_at(run.settings, "baseline.config");
    notes.push_back(fmt::format("± is one standard error, over {} tokens.{}",
                                plain_text(at(run.settings, "scored_tokens")),
                                baseline.empty() ? "" : fmt::format(" The baseline is {}.", baseline)));
  }
  if (const json::value& ratio = at(run.settings, "confirmation.ratio"); ratio.is_object())
    notes.push_back(fmt::format("The winner ÷ the start, in run {}: {}. Trust that over the trials' gain.",
                                text_at(run.settings, "confirmation.run"), ratio_text(ratio)));
  if (run.kind == "tune" && contains(dump(at(run.findings, "winner")), "kv_type"))
    notes.emplace_back("The winner has another KV cache type. `tokdyno quality` shows what that costs.");
  return notes;
}

std::string decision_headline(const Run& run) {
  if (run.results.empty()) return "";
  const json::value& first = run.results.front();
  if (run.kind == "ab") return fmt::format("{}: {}", verdict_text(first), ratio_text(at(first, "ratio")));
  if (run.kind == "tune") return "best: " + std::string(text_at(first, "name"));
  return at(first, "kl_divergence").is_null() ? "perplexity " + with_error(first, "perplexity", 3)
                                              : "KL " + with_error(first, "kl_divergence", 6);
}

}  // namespace tokdyno
