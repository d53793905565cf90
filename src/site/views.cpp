#include "site/views.hpp"

#include <ranges>

#include "base/pattern.hpp"
#include "kinds/eval/view.hpp"

namespace tokdyno {

LabView::LabView(const std::vector<Run>& published) : runs(published), entries(entries_of(runs)) {
  for (const Entry& entry : entries) {
    if (machines.empty() || machines.back().latest->machine != entry.machine)
      machines.push_back({.latest = entry.runs.back()});
    MachineView& machine = machines.back();
    machine.entries.push_back(&entry);
    if (entry.runs.back()->id > machine.latest->id) machine.latest = entry.runs.back();
    models[entry.model].push_back(&entry);
  }
  std::map<std::string, int> namesakes;
  for (MachineView& machine : machines) {
    const auto& hardware = machine.latest->hardware;
    machine.name = !hardware ? "Remote servers" : describe_hardware(*hardware);
    if (hardware && hardware->label) machine.name = *hardware->label + ": " + machine.name;
    ++namesakes[machine.name];
  }
  for (MachineView& machine : machines) {
    if (namesakes[machine.name] > 1)
      machine.name += fmt::format(" ({})", machine.latest->machine.value_or("remote").substr(0, 6));
  }
  std::ranges::stable_sort(machines, std::greater(), [](const MachineView& machine) {
    return machine.latest->machine ? machine.entries.size() : 0;
  });
}

const MachineView& LabView::machine_of(const Entry& entry) const {
  return *std::ranges::find(machines, entry.machine,
                            [](const MachineView& machine) { return machine.latest->machine; });
}

std::string run_folder_of(const std::string& id) {
  static const Pattern usual(R"(\A[0-9a-f-]{1,64}\z)");
  return fmt::format("run/{}/", usual.find(id) ? id : slug_of(id, id));
}

std::string format_reading(const Entry& entry, std::string_view key) {
  const Figure value = entry.figure(key);
  if (value && key.ends_with("_score")) return format_score(entry.scores->total(key));
  return value && key == "context" ? fmt::format("{:.0f}", *value) : format_figure(value);
}

Cell entry_cell(const Entry& entry) {
  return {.text = entry.name,
          .href = entry_href(entry.id),
          .detail = entry.name != entry.model ? entry.model : "",
          .tags = entry.tags};
}

Grid speed_grid(const EntryList& entries, std::string caption) {
  Grid grid{std::move(caption), {{.label = "Config", .names_row = true}}, {}, true};
  // The columns are the measures from decode speed to efficiency.
  const auto measures = std::span(kMeasures).subspan(2, 9);
  for (const Measure& measure : measures)
    grid.columns.push_back({std::string(measure.label), std::string(measure.unit), true, !measure.higher_is_better});
  grid.columns.insert(grid.columns.end(),
                      {{.label = "Quantisation", .filter = true}, {.label = "Engine", .filter = true}});
  for (const Entry* entry : entries) {
    if (entry->speed_runs.empty() && !entry->figure("pp512_tok_s")) continue;
    auto& row = grid.rows.emplace_back(1, entry_cell(*entry));
    for (const Measure& measure : measures) row.push_back(figure_cell(entry->figure(measure.key)));
    row.push_back({entry->quantisation.value_or(std::string(kUnknownCell))});
    row.push_back({entry->engine});
  }
  grid.add_bars(1);
  grid.drop_empty_columns();
  return grid;
}

Grid runs_grid(const RunList& runs, std::string caption) {
  Grid grid{std::move(caption),
            {{.label = "Started", .unit = "UTC", .ascending = false, .names_row = true},
             {.label = "Kind", .filter = true},
             {.label = "Config or model"},
             {.label = "Status", .filter = true},
             {.label = "Result"}}};
  for (const Run* run : runs | std::views::reverse) {
    const MaybeText entry = entry_id_of(*run);
    grid.rows.push_back(
        {{replace_all(run->started.substr(0, 19), "T", " "), run_href(run->id)},
         {family_of(*run)},
         {title_of(*run), entry ? entry_href(*entry) : "", run->engine_build.value_or(run->server.engine)},
         {.text = verdict_of(*run), .tags = run->tags},
         {headline_of(*run)}});
    if (run->started.empty()) grid.rows.back().front().text = run->id;
  }
  return grid;
}

std::vector<Field> fields_of(const json::object& fields) {
  std::vector<Field> list;
  for (auto& [name, text] : described_fields(fields)) list.push_back({std::move(name), std::move(text)});
  return list;
}

std::vector<Field> machine_fields(const Hardware& hardware) {
  std::vector<Field> fields;
  for (const Gpu& gpu : hardware.gpus) {
    Field& card = fields.emplace_back(Field{"GPU", describe_gpu(gpu)});
    if (gpu.clock_cap_mhz) card.text += fmt::format(", clock held at {} MHz", *gpu.clock_cap_mhz);
    if (gpu.driver) card.text += ", driver " + *gpu.driver;
    if (gpu.runtime) card.text += ", " + *gpu.runtime;
  }
  fields.push_back({"CPU", fmt::format("{}, {}, {}", hardware.cpu, counted(hardware.cores, "core"),
                                       counted(hardware.threads, "thread"))});
  if (hardware.ram_bytes) fields.push_back({"RAM", format_bytes(*hardware.ram_bytes)});
  fields.push_back({"System", fmt::format("{}, kernel {}", hardware.os, hardware.kernel)});
  return fields;
}

Chart kinds_chart(const RunList& chat) {
  Chart chart{"Decode by kind of prompt", "tok/s with default sampling. Higher is better."};
  const ChatRow* latest = chat.empty() ? nullptr : find_pass(*chat.back(), kDefaultPass);
  if (latest == nullptr) return chart;
  for (std::size_t i = 0; i < latest->by_kind.size(); ++i) {
    const auto speed = pooled_reading(chat, kDefaultPass, [i](const ChatRow& pass) {
      return i < pass.by_kind.size() ? pass.by_kind[i].decode_tok_s : std::nullopt;
    });
    if (!speed) continue;
    chart.bars.push_back({.label = latest->by_kind[i].name,
                          .text = format_figure(speed->value),
                          .value = speed->value,
                          .low = speed->low,
                          .high = speed->high});
  }
  if (chat.size() > 1) chart.caption += " Bars span the pooled runs.";
  return chart;
}

}  // namespace tokdyno
