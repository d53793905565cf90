#include "report/summary.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/entries.hpp"
#include "analysis/stats.hpp"
#include "report/decisions.hpp"
#include "report/metrics.hpp"
#include "report/scores.hpp"
#include "report/style.hpp"

namespace tokdyno {
namespace {

bool passed(const Run& run, std::string_view name) {
  const auto check = std::ranges::find(run.checks, name, &Check::name);
  return check != run.checks.end() && check->result == Verdict::pass;
}

std::string verdict_line(const Run& run) {
  const std::string word = run.kind == "import"            ? styled("UNCHECKED", Style::warning)
                           : run.status == Status::valid   ? styled("VALID", Style::good)
                           : run.status == Status::invalid ? styled("INVALID", Style::bad)
                                                           : styled("INTERRUPTED", Style::warning);
  const std::string tags =
      run.tags.empty() ? "" : "  " + styled(printable("[" + join(run.tags, ", ") + "]"), Style::warning);
  return fmt::format("{}  {}{}\n", word, verdict_facts(run), tags);
}

Table kinds_table(const Run& run) {
  const json::value results = run.results;
  Table table{.header = {"Decode by prompt, tok/s", "default sampling", "greedy", "accepted per step"}};
  for (std::size_t i = 0; i < list_at(results, "0.by_kind").size(); ++i) {
    const auto figure = [&](int pass, const char* field) {
      return format_figure(number_at(results, fmt::format("{}.by_kind.{}.{}", pass, i, field)));
    };
    table.rows.push_back({"  " + std::string(text_at(results, fmt::format("0.by_kind.{}.name", i))),
                          figure(0, "decode_tok_s"), figure(1, "decode_tok_s"), figure(0, "accepted_per_step")});
  }
  table.drop_empty_columns();
  return table;
}

std::string render_check(const Check& check, bool with_name) {
  constexpr std::array kWords{"pass", "Warning:", "FAILED:", "Unknown:"};
  constexpr std::array kStyles{Style::good, Style::warning, Style::bad, Style::faint};
  const auto index = static_cast<std::size_t>(check.result);
  if (!with_name)
    return paragraph(styled(kWords[index], kStyles[index]) + " ", std::strlen(kWords[index]) + 1, check.detail);
  return paragraph(fmt::format("  {} {:<14} ", styled(fmt::format("{:<7}", name_of(check.result)), kStyles[index]),
                               printable(check.name)),
                   25, check.detail);
}

std::string render_fields(const std::string& title, const json::object& fields) {
  std::string out;
  for (const auto& [name, text] : described_fields(fields))
    out += fmt::format("  {:<22} {}\n", printable(name), printable(text));
  return out.empty() ? "" : fmt::format("\n{}\n{}", styled(title, Style::bold), out);
}

std::string render_figures(const Run& run) {
  std::string out = styled(printable(heading_of(run)), Style::bold) + '\n' + verdict_line(run);
  for (const Check& check : run.checks) {
    if (check.result == Verdict::fail) out += render_check(check, false);
  }
  for (const Table& table : tables_of(run)) out += '\n' + table.plain();
  const Strings notes = notes_of(run);
  if (!notes.empty()) out += '\n';
  for (const std::string& note : notes) out += paragraph("", 0, note);
  return out;
}

}  // namespace

std::string verdict_facts(const Run& run) {
  std::int64_t requests = 0;
  std::int64_t ok = 0;
  for (const json::value& row : run.results) {
    requests += integer_at(row, "requests").value_or(0);
    ok += integer_at(row, "ok").value_or(0);
  }
  Strings facts{requests > 0 ? fmt::format("{}/{} requests", ok, requests) : counted(std::ssize(run.results), "test")};
  if (run.kind == "ab") facts = {"interleaved", "paired by prompt"};
  if (run.kind == "eval") facts = {counted(std::ssize(run.results), "benchmark")};
  if (run.kind == "chat" && requests == 0) facts = {"no timed request"};
  if (run.status == Status::valid && integer_at(run.settings, "warmup_rounds") > 0) facts.emplace_back("warmed");
  if (passed(run, "cold_cache") && run.kind != "depth" && run.kind != "latency") facts.emplace_back("no cache hits");
  if (passed(run, "sole_client")) facts.emplace_back("no other client");
  if (passed(run, "quiet_machine")) facts.emplace_back("quiet machine");
  if (run.throttled == false) facts.emplace_back("not throttled");
  return join(facts, ", ");
}

std::string model_of(const Run& run) {
  const MaybeText& type = run.server.quantisation;
  return title_of(run) + (type && !contains(lower(title_of(run)), lower(*type)) ? " " + *type : "");
}

std::string heading_of(const Run& run) {
  std::string engine =
      run.engine_build.value_or(run.server.engine == "openai" ? "OpenAI-compatible server" : run.server.engine);
  if (run.server.behind) engine += " behind " + *run.server.behind;
  if (run.kind == "depth")
    engine += text_at(run.settings, "via") == "server" ? ", through the server" : ", by llama-bench";
  return fmt::format("{} · {} · {}", model_of(run), engine, machine_of(run));
}

std::string status_with_tags(const Run& run) {
  Strings parts = run.tags;
  if (run.kind != "import") parts.emplace(parts.begin(), name_of(run.status));
  return join(parts, ", ");
}

std::vector<Table> tables_of(const Run& run) {
  if (is_decision(run)) return {decision_table(run)};
  const Table figures = figures_table(run);
  if (figures.header.size() == 1) return {};
  if (run.kind == "latency") return {figures.transposed()};
  if (run.kind == "eval") {
    std::vector<Table> tables = eval_tables(run);
    tables.insert(tables.begin(), figures);
    return tables;
  }
  if (run.kind != "chat") return {figures};
  const Table kinds = kinds_table(run);
  if (kinds.rows.size() < 2 || kinds.header.size() == 1) return {figures.transposed()};
  return {figures.transposed(), kinds};
}

Strings notes_of(const Run& run) {
  Strings notes = run.kind == "eval" ? eval_notes(run) : decision_notes(run);
  if (run.status != Status::valid && !tables_of(run).empty())
    notes.emplace_back("These figures are no result: they feed no headline or ranking.");
  if (run.kind == "latency")
    notes.emplace_back("Medians, with the range. The kinds of memory overlap, so they must not be added up.");
  if (const json::object& energy = object_at(run.findings, "energy_wh"); !energy.empty()) {
    Strings scopes;
    for (const auto& [scope, wh] : energy)
      scopes.push_back(fmt::format("{} Wh ({})", format_figure(number_at(wh, "")), std::string_view(scope)));
    notes.push_back("Energy of the timed requests: " + join(scopes, ", "));
  }
  if (const json::value* best = run.findings.if_contains("highest_level_in_goal");
      best != nullptr && run.status == Status::valid) {
    notes.push_back(fmt::format("Highest level with the first token within {} ms and a token every {} ms: {}",
                                plain_text(at(run.settings, "goal.ttft_ms")),
                                plain_text(at(run.settings, "goal.tpot_ms")),
                                best->is_null() ? "none" : plain_text(*best)));
  }
  if (const auto& seen = run.telemetry) {
    Strings memory;
    if (seen->peak_vram_bytes)
      memory.push_back("VRAM " + format_bytes(*seen->peak_vram_bytes) +
                       (seen->vram_preallocated ? " (preallocated)" : ""));
    if (seen->peak_gtt_bytes) memory.push_back("GTT " + format_bytes(*seen->peak_gtt_bytes));
    if (seen->peak_heap_bytes) memory.push_back("engine heap " + format_bytes(*seen->peak_heap_bytes));
    if (seen->peak_mapped_bytes) memory.push_back("mapped files " + format_bytes(*seen->peak_mapped_bytes));
    if (!memory.empty())
      notes.push_back(fmt::format("Peak memory: {} (sampled every {} ms)", join(memory, ", "), seen->interval_ms));
  }
  for (const auto& [figure, reason] : run.unknown | std::views::reverse) {
    if (figure == "throttled" || figure == "peak_vram_bytes") continue;
    const auto* measure = std::ranges::find(kMeasures, figure, &Measure::key);
    const std::string name = figure == "cpu_power_w"      ? "CPU power"
                             : measure != kMeasures.end() ? std::string(measure->label)
                             : figure == "kl_divergence"  ? "KL divergence"
                                                          : figure;
    if (figure != "cpu_power_w" || run.hardware) notes.push_back(fmt::format("{} not measured: {}", name, reason));
  }
  if (!run.departures.empty())
    notes.push_back(
        fmt::format("Not the standard protocol ({}), so {}", join(run.departures, "; "),
                    run.kind == "eval" ? "those scores are never ranked" : "never pooled with standard runs"));
  return notes;
}

std::string render_summary(const Run& run) {
  std::string attention;
  for (const Check& check : run.checks) {
    // An unknown is worth a line only where it bears on the figures, and the run is otherwise good.
    const bool doubt = check.result == Verdict::unknown && run.status == Status::valid &&
                       (check.name == "cold_cache" || check.name == "sole_client");
    if (check.result == Verdict::warn || doubt) attention += render_check(check, false);
  }
  return render_figures(run) + (attention.empty() ? "" : "\n" + attention);
}

std::string render_details(const Run& run) {
  std::string out = render_figures(run);
  if (!run.checks.empty()) out += "\n" + styled("Checks", Style::bold) + "\n";
  for (const Check& check : run.checks) out += render_check(check, true);
  for (const auto& [title, fields] : conditions_of(run)) out += render_fields(title, fields);
  return out;
}

}  // namespace tokdyno
