#include "kinds/latency/kind.hpp"
#include "kinds/latency/results.hpp"
#include "report/presentation.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

Table conditions_table(const std::vector<LatencyRow>& rows) {
  Table table;
  for (const LatencyRow& row : rows) {
    if (row.skipped && row.requests == 0) continue;
    const MemoryUse& idle = row.idle_memory;
    const MemoryUse& generating = row.generating_memory;
    table.add_row({{"", row.name},
                   {"Succeeded", format_successes(row.ok, row.requests)},
                   {"First content, s", format_median_and_range(row.ttfc_s)},
                   {"First thinking, s", format_median_and_range(row.first_thinking_s)},
                   {"Total, s", format_median_and_range(row.client_total_s)},
                   {"  loading, by the server", format_figure(median_of(row.load_s))},
                   {"  prompt, by the server", format_figure(median_of(row.prompt_s))},
                   {"Generation by the server, tok/s", format_median_and_range(row.generation_tokens_s)},
                   {"Generation as received, tok/s", format_median_and_range(row.stream_tok_s)},
                   {"Characters a second", format_median_and_range(row.characters_s)},
                   {"Tokens in", format_whole(median_of(row.prompt_tokens))},
                   {"  of them cached", format_whole(median_of(row.cached_tokens))},
                   {"Tokens out", format_whole(median_of(row.completion_tokens))},
                   {"Engine heap, idle", format_size(idle.heap_bytes)},
                   {"  generating", format_size(generating.heap_bytes)},
                   {"Mapped files, idle", format_size(idle.mapped_bytes)},
                   {"  generating", format_size(generating.mapped_bytes)},
                   {"System page cache, idle", format_size(idle.page_cache_bytes)},
                   {"  generating", format_size(generating.page_cache_bytes)},
                   {"GPU memory, idle", format_size(idle.gpu_bytes)},
                   {"  generating", format_size(generating.gpu_bytes)},
                   {"Size that the server lists", format_size(row.resident_bytes)},
                   {"  of it on the GPU", format_size(row.resident_gpu_bytes)}});
  }
  return table;
}

}  // namespace

RunView view_latency(const Run& run) {
  const std::vector<LatencyRow>& rows = rows_of<LatencyRow>(run);
  RunView view{.facts = {count_requests(rows)},
               .notes = {"Medians, with the range. The kinds of memory overlap, so they must not be added up."},
               .uses_the_cache = true};
  view.add_figures_in_columns(conditions_table(rows));

  Strings scopes;
  for (const auto& [scope, watt_hours] : run.findings.get<LatencyFindings>().energy_wh)
    scopes.push_back(fmt::format("{} Wh ({})", format_figure(watt_hours), scope));
  if (!scopes.empty()) view.notes.push_back("Energy of the timed requests: " + join(scopes, ", "));

  Chart waits{"Time to first content", "Median seconds. Lower is better. Bars span the requests."};
  for (const LatencyRow& row : rows) waits.add_bar(row.name, median_of(row.ttfc_s), row.ttfc_s);
  view.charts = {std::move(waits)};
  return view;
}

std::string latency_headline(const Run& run) {
  const std::vector<LatencyRow>& rows = rows_of<LatencyRow>(run);
  const auto row = std::ranges::find(rows, kNewPrompt, &LatencyRow::name);
  return row != rows.end() ? headline_figure(median_of(row->ttfc_s), "s to first content", row->name) : "";
}

ComparedRows latency_compared(const Run& run) {
  ComparedRows compared;
  for (const LatencyRow& row : rows_of<LatencyRow>(run)) {
    compared.push_back(
        {.name = row.name,
         .figures = {{"ttfc_s.median", "First content, s", median_of(row.ttfc_s)},
                     {"first_thinking_s.median", "First thinking, s", median_of(row.first_thinking_s)},
                     {"client_total_s.median", "Total, s", median_of(row.client_total_s)},
                     {"generation_tokens_s.median", "Generation by the server, tok/s",
                      median_of(row.generation_tokens_s)},
                     {"stream_tok_s.median", "Generation as received, tok/s", median_of(row.stream_tok_s)},
                     {"characters_s.median", "Characters a second", median_of(row.characters_s)}},
         .gpu_energy = row.gpu_energy});
  }
  return compared;
}

std::string render_latency_models(const std::vector<Run>& runs) {
  Table table{.text_columns = 2};
  for (const Run& run : runs) {
    std::string model = model_of(run);
    if (run.status != Status::valid || !run.tags.empty()) model += " [" + status_with_tags(run) + "]";
    for (const LatencyRow& row : rows_of<LatencyRow>(run)) {
      table.add_row({{"Model", model},
                     {"Condition", row.name},
                     {"In", format_whole(median_of(row.prompt_tokens))},
                     {"Out", format_whole(median_of(row.completion_tokens))},
                     {"OK", format_successes(row.ok, row.requests)},
                     {"First content, s", format_median_and_range(row.ttfc_s)},
                     {"Generation, tok/s", format_median_and_range(row.generation_tokens_s)},
                     {"Chars/s", format_figure(median_of(row.characters_s))},
                     {"Total, s", format_figure(median_of(row.client_total_s))},
                     {"Heap", format_size(row.generating_memory.heap_bytes)},
                     {"GPU memory", format_size(row.generating_memory.gpu_bytes)},
                     {"Listed size", format_size(row.resident_bytes)}});
      model.clear();  // only its first line names it
    }
  }
  table.drop_empty_columns();
  const std::string note = fmt::format(
      "Medians, with the range. Memory is the peak while generating, sampled every {} ms; the columns overlap. Whether "
      "the answers are right is not measured.",
      kSampleInterval / kMillisecond);
  return table.plain() + "\n" + paragraph("", 0, note);
}

}  // namespace tokdyno
