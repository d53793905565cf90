// The pages that are long tables: rankings, speed and runs.

#include "kinds/eval/kind.hpp"
#include "kinds/eval/view.hpp"
#include "site/views.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kRunsOnAPage = 500;
constexpr std::size_t kUncountedShown = 20;

Cell score_cell(const std::optional<Score>& score) {
  return {.text = format_score(score), .sort = score ? Figure(score->score) : std::nullopt};
}

Grid scores_grid(EntryList entries, bool ranked) {
  constexpr std::size_t kConfigColumn = 1;
  constexpr std::size_t kCodingWorkColumn = 2;
  constexpr std::size_t kQuickTierColumn = 3;
  std::erase_if(entries,
                [&](const Entry* entry) { return !entry->scores || entry->scores->rank.has_value() != ranked; });
  std::ranges::stable_sort(entries, std::greater(), [&](const Entry* entry) {
    return entry->figure(ranked ? "coding_work_score" : "quick_score");
  });
  Grid grid{ranked ? "Ranked configs" : "Configs without a rank",
            {{.label = "Rank", .numeric = true},
             {.label = "Config", .names_row = true},
             {"Coding work", "%", true, false},
             {"Quick tier", "%", true, false},
             {"Issues fixed", "a night", true, false}},
            {},
            true};
  for (const ScoredBenchmark& benchmark : kScoredBenchmarks)
    grid.columns.push_back({std::string(benchmark.title), "%", true, false});
  grid.columns.insert(grid.columns.end(),
                      {{.label = "BFCL mode", .filter = true}, {.label = "Engine", .filter = true}});
  for (const Entry* entry : entries) {
    const Scorecard& card = *entry->scores;
    const std::string rank = card.rank.value_or("");
    auto& row = grid.rows.emplace_back(std::vector<Cell>{{.text = rank, .sort = to_number(replace_all(rank, "=", ""))},
                                                         entry_cell(*entry),
                                                         score_cell(card.coding_work_score),
                                                         score_cell(card.quick_score),
                                                         figure_cell(card.issues_per_night)});
    Strings& tags = row[kConfigColumn].tags;
    tags.clear();
    if (card.throttled) {
      tags.emplace_back("throttled");
    } else if (!card.config_hash) {
      tags.emplace_back("by URL");
    }
    for (const ScoredBenchmark& benchmark : kScoredBenchmarks) {
      const auto result = card.benchmarks.find(std::string(benchmark.name));
      row.push_back(score_cell(result != card.benchmarks.end() ? score_of(result->second.task_scores) : std::nullopt));
    }
    row.push_back({card.bfcl_mode.value_or(std::string(kUnknownCell))});
    row.push_back({entry->engine});
  }
  grid.add_bars(ranked ? kCodingWorkColumn : kQuickTierColumn);
  grid.drop_empty_columns();
  return grid;
}

}  // namespace

std::optional<Page> rankings_page(const LabView& lab) {
  if (std::ranges::none_of(lab.entries, [](const Entry& entry) { return entry.scores.has_value(); }))
    return std::nullopt;
  Page page{.path = "rankings.html",
            .title = "Rankings",
            .lead =
                "What each config solves in the time that its own speed buys, ± one standard error. Configs too close "
                "to call share a rank. "
                "Scores compare directly only where the BFCL modes match.",
            .part = "filters"};
  for (const MachineView& machine : lab.machines) {
    const std::string where = lab.heading_of(machine);
    page.sections.push_back({.heading = where, .grids = {scores_grid(machine.entries, true)}});
    page.sections.push_back({.heading = where.empty() ? "Not ranked" : "Not ranked: " + where,
                             .note = "A rank takes all six benchmarks, on a known machine that did not throttle. These "
                                     "are listed by their quick-tier score.",
                             .grids = {scores_grid(machine.entries, false)}});
  }
  return page;
}

std::optional<Page> speed_page(const LabView& lab) {
  Page page{.path = "speed.html",
            .title = "Speed",
            .lead =
                "Every config answers the same chat prompts through its own server, one at a time. Decode is with "
                "default sampling, and greedy is beside it. A config tagged \"speeds from bench\" has only had that "
                "shorter test.",
            .part = "filters"};
  for (const MachineView& machine : lab.machines)
    page.sections.push_back(
        {.heading = lab.heading_of(machine), .grids = {speed_grid(machine.entries, "Speed on " + machine.name)}});
  if (std::ranges::all_of(page.sections, [](const Section& section) { return section.grids.front().rows.empty(); }))
    return std::nullopt;
  RunList uncounted;
  for (const Run& run : lab.runs) {
    if (!counts_for_headlines(run) && !is_of_kind(run, kEval)) uncounted.push_back(&run);
  }
  uncounted.erase(uncounted.begin(),
                  uncounted.end() - static_cast<std::ptrdiff_t>(std::min(uncounted.size(), kUncountedShown)));
  page.sections.push_back({.heading = "Not counted",
                           .note = "The latest throttled, invalid and imported runs. They feed no figure above.",
                           .grids = {runs_grid(uncounted, "Runs that are not counted")}});
  return page;
}

std::vector<Page> run_list_pages(const LabView& lab) {
  const std::size_t count = (lab.runs.size() + kRunsOnAPage - 1) / kRunsOnAPage;
  const auto path = [](std::size_t number) {
    return number == 0 ? "runs.html" : fmt::format("runs-{}.html", number + 1);
  };
  std::vector<Page> pages;
  for (std::size_t number = 0; number < count; ++number) {
    RunList runs;
    const std::size_t end = lab.runs.size() - number * kRunsOnAPage;
    for (std::size_t i = end - std::min(end, kRunsOnAPage); i < end; ++i) runs.push_back(&lab.runs[i]);
    Section list{.grids = {runs_grid(runs, "Runs")}};
    list.grids.front().sortable = true;
    if (count > 1) {
      for (std::size_t other = 0; other < count; ++other)
        list.links.push_back({fmt::format("Page {}", other + 1), path(other), other == number});
    }
    const Section data{.heading = "The figures as data",
                       .links = {{"configs.json", "data/configs.json"},
                                 {"configs.csv", "data/configs.csv"},
                                 {"runs.json", "data/runs.json"},
                                 {"runs.csv", "data/runs.csv"}}};
    pages.push_back({.path = path(number),
                     .title = "Runs",
                     .lead = "Every published run, newest first, whether or not it counts.",
                     .sections = {std::move(list), data},
                     .part = "filters"});
  }
  return pages;
}

}  // namespace tokdyno
