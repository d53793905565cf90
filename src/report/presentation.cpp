#include "report/presentation.hpp"

#include <ranges>

#include "engine/engine_kind.hpp"
#include "kinds/run_kind.hpp"
#include "report/conditions.hpp"
#include "view/measures.hpp"

namespace tokdyno {
namespace {

bool passed(const Run& run, std::string_view name) {
  const Check* check = find_check(run, name);
  return check != nullptr && check->result == Verdict::pass;
}

std::string facts_of_the_verdict(const Run& run, const RunView& view) {
  Strings facts = view.facts;
  if (run.status == Status::valid && was_warmed_up(run)) facts.emplace_back("warmed");
  if (passed(run, "cold_cache") && !view.uses_the_cache) facts.emplace_back("no cache hits");
  if (passed(run, "sole_client")) facts.emplace_back("no other client");
  if (passed(run, "quiet_machine")) facts.emplace_back("quiet machine");
  if (run.throttled == false) facts.emplace_back("not throttled");
  return join(facts, ", ");
}

void note_peak_memory(const Telemetry& seen, Strings& notes) {
  Strings memory;
  if (seen.peak_vram_bytes)
    memory.push_back("VRAM " + format_bytes(*seen.peak_vram_bytes) + (seen.vram_preallocated ? " (preallocated)" : ""));
  if (seen.peak_gtt_bytes) memory.push_back("GTT " + format_bytes(*seen.peak_gtt_bytes));
  if (seen.peak_heap_bytes) memory.push_back("engine heap " + format_bytes(*seen.peak_heap_bytes));
  if (seen.peak_mapped_bytes) memory.push_back("mapped files " + format_bytes(*seen.peak_mapped_bytes));
  if (memory.empty()) return;
  notes.push_back(fmt::format("Peak memory: {} (sampled every {} ms)", join(memory, ", "), seen.interval_ms));
}

std::string title_of_unknown(const std::string& key, const RunView& view) {
  if (key == "cpu_power_w") return "CPU power";
  if (const Measure* measure = find_measure(key)) return std::string(measure->label);
  return view.titles_of_unknowns.contains(key) ? view.titles_of_unknowns.at(key) : key;
}

void note_unknowns(const Run& run, const RunView& view, Strings& notes) {
  for (const auto& [key, reason] : run.unknown | std::views::reverse) {
    // The note on the GPU's power gives the reason for these too.
    const bool goes_without_saying =
        key == "throttled" || key == "peak_vram_bytes" || (key == "cpu_power_w" && !run.hardware);
    if (!goes_without_saying) notes.push_back(fmt::format("{} not measured: {}", title_of_unknown(key, view), reason));
  }
}

Strings notes_of(const Run& run, const RunView& view) {
  Strings notes;
  if (run.status != Status::valid && !view.tables.empty())
    notes.emplace_back("These figures are no result: they feed no headline or ranking.");
  append(notes, view.notes);
  if (run.telemetry) note_peak_memory(*run.telemetry, notes);
  note_unknowns(run, view, notes);
  if (!run.departures.empty())
    notes.push_back(
        fmt::format("Not the standard protocol ({}), so {}", join(run.departures, "; "), view.effect_of_departures));
  return notes;
}

}  // namespace

Presentation present(const Run& run) {
  RunView view = kind_of(run).view(run);
  Presentation shown{
      .heading = heading_of(run, view), .facts = facts_of_the_verdict(run, view), .notes = notes_of(run, view)};
  shown.tables = std::move(view.tables);
  shown.charts = std::move(view.charts);
  return shown;
}

std::string heading_of(const Run& run, const RunView& view) {
  std::string engine = run.engine_build.value_or(engine_title(run.server.engine));
  if (run.server.behind) engine += " behind " + *run.server.behind;
  if (!view.method.empty()) engine += ", " + view.method;
  return fmt::format("{} · {} · {}", model_of(run), engine, view.machine.empty() ? machine_of(run) : view.machine);
}

std::string model_of(const Run& run) {
  const std::string title = title_of(run);
  const MaybeText& quantisation = run.server.quantisation;
  const bool title_lacks_it = quantisation && !contains(lower(title), lower(*quantisation));
  return title_lacks_it ? title + " " + *quantisation : title;
}

std::string verdict_of(const Run& run) {
  return was_measured_by_tokdyno(run) ? std::string(name_of(run.status)) : "unchecked";
}

Verdict colour_of_verdict(const Run& run) {
  if (!was_measured_by_tokdyno(run) || run.status == Status::interrupted) return Verdict::warn;
  return run.status == Status::valid ? Verdict::pass : Verdict::fail;
}

std::string status_with_tags(const Run& run) {
  Strings parts = run.tags;
  if (was_measured_by_tokdyno(run)) parts.emplace(parts.begin(), name_of(run.status));
  return join(parts, ", ");
}

std::string headline_of(const Run& run) {
  const bool is_held_back = was_measured_by_tokdyno(run) && !counts_for_headlines(run);
  return is_held_back ? "" : kind_of(run).headline(run);
}

}  // namespace tokdyno
