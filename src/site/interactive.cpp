// Explore and Compare, and the data that their scripts read.

#include "kinds/eval/view.hpp"
#include "site/views.hpp"

namespace tokdyno {
namespace {

// The number of pairs grows with the square of this limit. `tokdyno compare` pairs any two.
constexpr std::size_t kMostPaired = 40;

struct Fact {
  std::string group;
  std::string label;
  std::string text;
  Figure value;  // where a ratio means something
};
BOOST_DESCRIBE_STRUCT(Fact, (), (group, label, text, value))

std::vector<Fact> facts_of(const LabView& lab, const Entry& entry) {
  std::vector<Fact> facts;
  for (const Measure& measure : kMeasures) {
    const Figure value = entry.figure(measure.key);
    if (!value) continue;
    if (measure.key.ends_with("_score")) {
      facts.push_back({"Scores, %", score_title(measure.key), format_reading(entry, measure.key)});
    } else {
      facts.push_back({"Speed and cost", fmt::format("{}, {}", measure.label, measure.unit),
                       format_reading(entry, measure.key), value});
    }
  }
  if (entry.scores && !entry.scores->throttled) {
    for (const auto& [name, row] : entry.scores->benchmarks)
      facts.push_back({"Scores, %", score_title(name), format_score(score_of(row.task_scores))});
    if (entry.scores->bfcl_mode) facts.push_back({"Conditions", "BFCL mode", *entry.scores->bfcl_mode});
  }
  const Run& run = entry.described_by();
  const json::object conditions{{"Machine", lab.machine_of(entry).name},
                                {"Model", entry.model},
                                {"Quantisation", encode(entry.quantisation)},
                                {"Engine", entry.engine_build.value_or(entry.engine)},
                                {"Chat protocol", entry.speed_runs.empty() ? json::value() : encode(run.protocol)},
                                {"Tags", entry.tags.empty() ? json::value() : encode(join(entry.tags, ", "))}};
  for (const auto& [name, text] : described_fields(conditions)) facts.push_back({"Conditions", name, text});
  for (const auto& [name, text] : described_fields(launch_settings_of(run))) facts.push_back({"Settings", name, text});
  return facts;
}

EntryList with_figures(const LabView& lab) {
  EntryList entries;
  for (const MachineView& machine : lab.machines) {
    std::ranges::copy_if(machine.entries, std::back_inserter(entries),
                         [](const Entry* entry) { return !entry->speed_runs.empty() || entry->scores; });
  }
  return entries;
}

// Returns the score differences, second less first, of each pair of entries. They are filed under the two ids with a
// space between them, and then under the score's title.
json::object paired_differences(EntryList entries) {
  std::erase_if(entries, [](const Entry* entry) { return !entry->scores || entry->scores->throttled; });
  std::ranges::stable_sort(entries, std::greater(), [](const Entry* entry) { return entry->figure("quick_score"); });
  while (entries.size() > kMostPaired) entries.pop_back();
  json::object pairs;
  for (const Entry* first : entries) {
    for (const Entry* second : entries) {
      if (first == second) continue;
      const std::string ids = first->id + " " + second->id;
      Strings notes;
      for (const ScoreLine& line : compare_scores({*first->scores, *second->scores}, notes)) {
        if (!line.scores[0] || !line.scores[1]) continue;
        const std::string difference = line.differences[1] ? format_difference(*line.differences[1]) : "not comparable";
        merge(pairs, {{ids, json::object{{score_title(line.name), difference}}}});
      }
    }
  }
  return pairs;
}

}  // namespace

json::object interactive_data(const LabView& lab) {
  json::array measures;
  for (const Measure& measure : kMeasures)
    measures.push_back(
        {{"key", measure.key}, {"label", measure.label}, {"unit", measure.unit}, {"higher", measure.higher_is_better}});
  json::array configs;
  for (const Entry* entry : with_figures(lab)) {
    json::object texts;
    for (const auto& [key, reading] : entry->figures) texts[key] = format_reading(*entry, key);
    configs.push_back({{"id", entry->id},
                       {"name", entry->name},
                       {"href", entry_href(entry->id)},
                       {"machine", lab.machine_of(*entry).name},
                       {"tags", encode(entry->tags)},
                       {"figures", encode(entry->figures)},
                       {"texts", std::move(texts)},
                       {"facts", encode(facts_of(lab, *entry))}});
  }
  return {{"measures", std::move(measures)},
          {"configs", std::move(configs)},
          {"paired", paired_differences(with_figures(lab))}};
}

std::optional<Page> explore_page(const LabView& lab) {
  const auto has_choice = [](const MachineView& machine) {
    return std::ranges::count_if(machine.entries, [](const Entry* entry) { return !entry->speed_runs.empty(); }) > 1;
  };
  if (std::ranges::none_of(lab.machines, has_choice)) return std::nullopt;
  return Page{
      .path = "explore.html",
      .title = "Explore",
      .lead = "Set your limits, and see what each step up costs. No config beats one on the frontier on both axes.",
      .part = "explore"};
}

std::optional<Page> compare_page(const LabView& lab) {
  const EntryList entries = with_figures(lab);
  if (entries.size() < 2) return std::nullopt;
  // The page itself compares the first two configs, for a reader without scripts.
  Grid grid{"Two configs",
            {{.label = "Figure", .names_row = true},
             {.label = entries[0]->name, .numeric = true},
             {.label = entries[1]->name, .numeric = true}}};
  const std::vector<Fact> second = facts_of(lab, *entries[1]);
  for (const Fact& fact : facts_of(lab, *entries[0])) {
    const auto twin = std::ranges::find(second, fact.label, &Fact::label);
    grid.rows.push_back({{fact.label}, {fact.text}, {twin != second.end() ? twin->text : std::string(kUnknownCell)}});
  }
  return Page{.path = "compare.html",
              .title = "Compare",
              .lead = "Any two configs, side by side. The address of this page keeps your choice.",
              .sections = {{.grids = {std::move(grid)}}},
              .part = "compare"};
}

}  // namespace tokdyno
