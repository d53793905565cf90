#include "report/listing.hpp"

#include <algorithm>

#include "analysis/derive.hpp"
#include "report/metrics.hpp"
#include "report/scores.hpp"
#include "report/style.hpp"
#include "report/summary.hpp"

namespace tokdyno {
namespace {

// From the served ladder where there is one, since it is what a user of the server gets.
const Run* ladder_of(const ConfigResult& config) {
  const Run* ladder = nullptr;
  for (const Run& run : config.runs) {
    if (run.kind == "depth" && counts_for_headlines(run) &&
        (ladder == nullptr || text_at(run.settings, "via") == "server"))
      ladder = &run;
  }
  return ladder;
}

Strings batch_line(const ConfigResult& config) {
  const auto chat =
      std::ranges::find_if(config.runs, [](const Run& run) { return run.kind == "chat" && counts_for_headlines(run); });
  const json::value pass = chat != config.runs.end() ? chat->results.front() : nullptr;
  const Run* ladder = ladder_of(config);
  const json::value steps = ladder != nullptr ? ladder->results : json::array();
  const json::value deepest = list_at(steps, "").empty() ? nullptr : list_at(steps, "").back();

  Strings status;
  for (const Run& run : config.runs) {
    for (const std::string& word :
         run.status == Status::valid ? run.tags : Strings{fmt::format("{} {}", run.kind, name_of(run.status))}) {
      if (std::ranges::count(status, word) == 0) status.push_back(word);
    }
  }
  if (!config.errors.empty()) status.insert(status.begin(), "failed");
  const bool sound =
      config.errors.empty() && std::ranges::count(config.runs, Status::valid, &Run::status) == std::ssize(config.runs);
  if (sound) status.insert(status.begin(), config.runs.empty() ? "not run" : "valid");
  Scorecard scores;
  for (const Run& run : config.runs) scores.add(run, false);
  const std::string unknown(kUnknownCell);
  const Count vram = chat != config.runs.end() && chat->telemetry ? chat->telemetry->peak_vram_bytes : std::nullopt;
  return {config.name,
          join(status, ", "),
          format_figure(number_at(pass, "decode_tok_s")),
          format_figure(number_at(pass, "ttft_ms.median")),
          format_figure(number_at(steps, "0.tok_s")),
          deepest.is_null()
              ? unknown
              : fmt::format("{} @ d{}", format_figure(number_at(deepest, "tok_s")), plain_text(at(deepest, "depth"))),
          format_figure(number_at(pass, "power_w")),
          format_figure(number_at(pass, "tokens_per_joule")),
          vram ? format_bytes(*vram) : unknown,
          format_score(scores.quick_score),
          format_score(scores.coding_work_score)};
}

}  // namespace

Table empty_listing() {
  return {.header = {"Run", "Kind", "Config or model", "Engine", "Status", "Result"}, .text_columns = 6};
}

std::string render_listing(const Table& listing) {
  std::string table = listing.plain();
  if (!contains(table, "\n\n")) return table;
  // Too wide for the terminal: two lines a run read better than blocks of columns.
  std::string out;
  for (const Strings& cells : listing.rows) {
    out += styled(printable(cells[0]), Style::bold) +
           printable(fmt::format("  {} · {} · {}", cells[1], cells[2], cells[3])) + '\n' +
           paragraph("  ", 2, cells[4] + (cells[5].empty() ? "" : ": " + cells[5]));
  }
  return out;
}

Strings listing_line(const Run& run) {
  const std::string_view via = text_at(run.settings, "via");
  return {run.id,
          via.empty() ? run.kind : fmt::format("{} ({})", run.kind, via),
          excerpt(title_of(run), 48),
          run.server.engine,
          status_with_tags(run),
          headline_of(run)};
}

std::string render_batch(const std::vector<ConfigResult>& configs) {
  Table table{.header = {"Config", "Status", "Chat tok/s", "First token ms", "Prompt tok/s", "Deepest tok/s", "GPU W",
                         "tok/J", "Peak VRAM", "Quick tier", "Coding work"},
              .text_columns = 2};
  std::string problems;
  for (const ConfigResult& config : configs) {
    table.rows.push_back(batch_line(config));
    Strings causes = config.errors;
    for (const Run& run : config.runs) {
      const Check* failed = first_failure(run);
      if (failed != nullptr) causes.push_back(fmt::format("{} ({}): {}", run.kind, run.id, failed->detail));
    }
    for (const std::string& cause : causes)
      problems += paragraph(styled(printable(config.name) + ": ", Style::bad), 2, cause);
  }
  table.drop_empty_columns();
  return table.plain() + (problems.empty() ? "" : "\n" + problems);
}

}  // namespace tokdyno
