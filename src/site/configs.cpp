// The pages of a model and of a config.

#include "kinds/chat/kind.hpp"
#include "kinds/depth/kind.hpp"
#include "kinds/eval/kind.hpp"
#include "kinds/eval/view.hpp"
#include "site/views.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kConfigsSideBySide = 8;
constexpr std::size_t kRunsOfAConfig = 100;

EntryList first_few(const EntryList& entries) {
  return {entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(std::min(entries.size(), kConfigsSideBySide))};
}

// Each setting's text in each config.
std::map<std::string, Strings> settings_of(const EntryList& entries) {
  std::map<std::string, Strings> settings;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    for (auto& [name, text] : described_fields(launch_settings_of(entries[i]->described_by()))) {
      Strings& of_each_config = settings[name];
      of_each_config.resize(entries.size(), std::string(kUnknownCell));
      of_each_config[i] = std::move(text);
    }
  }
  return settings;
}

bool all_same(const Strings& texts) { return std::ranges::count(texts, texts.front()) == std::ssize(texts); }

Grid settings_grid(const EntryList& entries) {
  Grid grid{"Settings", {{.label = "Setting", .names_row = true}}};
  for (const Entry* entry : entries) grid.columns.push_back({.label = entry->name});
  for (const auto& [name, texts] : settings_of(entries)) {
    auto& row = grid.rows.emplace_back(1, Cell{name});
    for (const std::string& text : texts) row.push_back({.text = text, .marked = text != texts.front()});
  }
  std::ranges::stable_partition(grid.rows, [](const auto& row) { return std::ranges::any_of(row, &Cell::marked); });
  return grid;
}

Section history_of(const Entry& entry) {
  std::vector<RunList> builds;
  for (const Run* run : entry.runs) {
    if (!is_of_kind(*run, kChat) || !counts_for_headlines(*run) || run->protocol != entry.chat.back()->protocol)
      continue;
    const auto same =
        std::ranges::find(builds, run->engine_build, [](const RunList& runs) { return runs.front()->engine_build; });
    if (same != builds.end()) {
      same->push_back(run);
    } else {
      builds.push_back({run});
    }
  }
  if (builds.size() < 2) return {};
  Chart chart{"Decode by engine build", "tok/s, oldest first. Higher is better. Bars span the runs of a build."};
  for (const RunList& runs : builds) {
    if (const auto speed = pooled_reading(runs, kDefaultPass, &ChatRow::decode_tok_s)) {
      chart.bars.push_back({fmt::format("{}, from {}", runs.front()->engine_build.value_or(entry.engine),
                                        runs.front()->started.substr(0, 10)),
                            run_href(runs.back()->id),
                            format_figure(speed->value),
                            {},
                            speed->value,
                            speed->low,
                            speed->high});
    }
  }
  return {.heading = "History", .charts = {std::move(chart)}};
}

Section scores_of(const Entry& entry) {
  Scorecard card = entry.scores.value_or(Scorecard());
  const auto latest = std::find_if(entry.runs.rbegin(), entry.runs.rend(), [](const Run* run) {
    return is_of_kind(*run, kEval) && run->status == Status::valid;
  });
  if (!entry.scores && latest != entry.runs.rend()) card.add(**latest, false);
  std::vector<EvalRow> rows;
  Grid grid{"Outcomes",
            {{.label = "Benchmark", .names_row = true},
             {"Score", "%", true},
             {"Solved", "", true},
             {"Wrong", "", true},
             {"Out of budget", "", true},
             {"Mean answer", "tokens", true}}};
  for (const auto& [name, row] : card.benchmarks) {
    rows.push_back(row);
    grid.rows.push_back({{score_title(name), run_href(row.run), join(row.departures, ", ")},
                         {format_score(score_of(row.task_scores))},
                         {std::to_string(row.solved)},
                         {std::to_string(row.wrong)},
                         {std::to_string(row.out_of_budget)},
                         figure_cell(row.mean_output_tokens)});
  }
  std::string note = "From a run that was not standard, so they are not ranked.";
  if (card.throttled) {
    note = "The speeds behind these scores were throttled, so they are not ranked.";
  } else if (entry.scores) {
    note = fmt::format("On {}.", card.engine_build.value_or(entry.engine));
  }
  return {.heading = "Scores", .note = std::move(note), .charts = score_charts(rows), .grids = {std::move(grid)}};
}

Section launch_of(const LabView& lab, const Entry& entry) {
  const Run& run = entry.described_by();
  if (!run.launch)
    return {.heading = "Launch",
            .paragraphs = {"This server was reached by its URL, so its launch command and settings are not known."}};
  EntryList siblings = first_few(lab.models.at(entry.model));
  std::erase_if(siblings, [&](const Entry* other) {
    return other == &entry || other->engine != entry.engine || !other->config_hash;
  });
  siblings.insert(siblings.begin(), &entry);
  Section section{
      .heading = "Launch", .note = "The command that ran, without its folders.", .command = launch_line(*run.launch)};
  for (const auto& [name, texts] : settings_of(siblings)) {
    if (texts.front() != kUnknownCell)
      section.fields.push_back({name, texts.front(), all_same(texts) ? "" : "differs"});
  }
  if (siblings.size() > 1) section.note += " A setting is marked where other configs of this model differ.";
  if (!run.server.sampling.empty()) section.fields.push_back({"sampling, as served", dump(run.server.sampling)});
  return section;
}

}  // namespace

Page model_page(const LabView& lab, const std::string& model) {
  const EntryList& all = lab.models.at(model);
  Page page{.path = model_href(model),
            .title = model,
            .lead = counted(std::ssize(all), "config") + " of this model.",
            .part = all.size() > 1 ? "filters" : ""};
  for (const MachineView& machine : lab.machines) {
    EntryList entries = all;
    std::erase_if(entries, [&](const Entry* entry) { return entry->machine != machine.latest->machine; });
    if (entries.empty()) continue;
    const EntryList shown = first_few(entries);
    NamedLadders ladders;
    for (const Entry* entry : shown) {
      if (entry->ladder != nullptr)
        ladders.emplace_back(entry->name + (family_of(*entry->ladder) == kServedLadder ? "" : " (llama-bench)"),
                             entry->ladder);
    }
    Section& section = page.sections.emplace_back(
        Section{.heading = lab.heading_of(machine), .grids = {speed_grid(entries, "Speed on " + machine.name)}});
    for (const Entry* entry : entries) {
      if (entry->speed_runs.empty()) section.links.push_back({entry->name, entry_href(entry->id)});
    }
    page.sections.push_back({.charts = depth_charts(ladders)});
    page.sections.push_back(
        {.heading = "Settings",
         .note = shown.size() > 1 ? fmt::format("Marked where they differ from those of {}.", shown.front()->name) : "",
         .grids = {settings_grid(shown)}});
    for (const Entry* entry : shown) {
      if (const auto& launch = entry->described_by().launch)
        page.sections.push_back(
            {.heading = "Launch " + entry->name, .command = launch_line(*launch), .folded = shown.size() > 1});
    }
  }
  return page;
}

Page entry_page(const LabView& lab, const Entry& entry) {
  Page page{.path = entry_href(entry.id),
            .title = entry.name,
            .lead = fmt::format("{}{} on {}. {}.", entry.model, entry.quantisation ? " " + *entry.quantisation : "",
                                entry.engine_build.value_or(entry.engine), lab.machine_of(entry).name),
            .parent = {entry.model, model_href(entry.model)},
            .tags = entry.tags};
  Section figures;
  for (const std::string_view key : {entry.figure("coding_work_score") ? "coding_work_score" : "quick_score",
                                     "decode_tok_s", "ttft_ms", "vram_gib", "tokens_per_joule"}) {
    const Measure& measure = measure_named(key);
    if (entry.figure(key))
      figures.cards.push_back({std::string(measure.label), format_reading(entry, key), std::string(measure.unit)});
    if (key == "coding_work_score" && entry.scores->rank)
      figures.cards.back().subject = {"Rank " + *entry.scores->rank, "rankings.html"};
    if (key == "decode_tok_s" && entry.figure(key))
      figures.cards.back().subject = {
          entry.speed_runs.size() > 1 ? fmt::format("Mean of {} runs", entry.speed_runs.size()) : "From one run",
          run_href(entry.speed_runs.back()->id)};
  }
  Section speed{.heading = "Speed", .charts = {kinds_chart(entry.chat)}};
  NamedLadders ladders;
  for (const auto& [family, name] : {std::pair{kServedLadder, "through the server"}, {kBenchLadder, "llama-bench"}}) {
    if (const RunList pool = latest_pool(entry.runs, family); !pool.empty()) ladders.emplace_back(name, pool.back());
  }
  std::ranges::move(depth_charts(ladders), std::back_inserter(speed.charts));
  const auto recent = std::span(entry.runs).last(std::min(entry.runs.size(), kRunsOfAConfig));
  page.sections = {std::move(figures),
                   std::move(speed),
                   scores_of(entry),
                   launch_of(lab, entry),
                   history_of(entry),
                   {.heading = recent.size() < entry.runs.size() ? "Latest runs" : "Runs",
                    .grids = {runs_grid({recent.begin(), recent.end()}, "Runs of this config")}}};
  return page;
}

}  // namespace tokdyno
