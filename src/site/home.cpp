#include "kinds/depth/kind.hpp"
#include "site/views.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kBarsOnHome = 8;
constexpr std::size_t kCardsOnHome = 3;
constexpr std::size_t kRunsOnHome = 5;

struct Headline {
  const char* key;
  const char* label;
  const char* about_the_bars;
};
constexpr std::array kHeadlines{
    Headline{"coding_work_score", "Best for coding work", "Bars are one standard error."},
    Headline{"quick_score", "Best in the quick tier", "Bars are one standard error."},
    Headline{"decode_tok_s", "Fastest", "Bars span the slowest and fastest request."},
    Headline{"tokens_per_joule", "Most efficient", "GPU energy only. Bars span repeated runs."},
    Headline{"ttft_ms", "Quickest to start", "Bars span the quickest and slowest request."},
};

// Names the entries whose scores are tied with the leader's, or returns "" if there are none.
std::string tie_of(const EntryList& ranked, std::string_view key) {
  if (!key.ends_with("_score")) return "";
  const auto total = [&](const Entry* entry) { return *entry->scores->total(key); };
  Strings names;
  for (std::size_t i = 1; i < ranked.size() && tied(total(ranked[0]), total(ranked[i])); ++i)
    names.push_back(ranked[i]->name);
  if (names.empty()) return "";
  return names.size() > 2 ? fmt::format("Too close to call against {} others.", names.size())
                          : fmt::format("Too close to call against {}.", join(names, " and "));
}

// Draws the leading entries of one headline figure as bars.
Chart leaders_chart(const Headline& headline, const EntryList& ranked) {
  const Measure& measure = measure_named(headline.key);
  const bool is_score = measure.key.ends_with("_score");
  Chart chart{std::string(measure.label),
              fmt::format("{}, {} is better. {}", is_score ? "Percent" : measure.unit,
                          measure.higher_is_better ? "higher" : "lower", headline.about_the_bars)};
  chart.ranked = true;
  for (const Entry* entry : std::span(ranked).first(std::min(ranked.size(), kBarsOnHome))) {
    const Reading& reading = entry->figures.find(measure.key)->second;
    const bool prompted = is_score && entry->scores->bfcl_mode == "prompting";
    chart.bars.push_back({entry->name, entry_href(entry->id), format_reading(*entry, measure.key),
                          prompted ? Strings{"prompted tools"} : Strings(), reading.value, reading.low, reading.high});
  }
  return chart;
}

Section headlines_of(const MachineView& machine) {
  Section section;
  for (const Headline& headline : kHeadlines) {
    const Measure& measure = measure_named(headline.key);
    const EntryList ranked = leaders(machine.entries, measure);
    const bool has_full_score = measure.key == "quick_score" && !section.cards.empty();
    if (ranked.empty() || has_full_score || section.cards.size() == kCardsOnHome) continue;
    const Entry& best = *ranked.front();
    const bool is_score = measure.key.ends_with("_score");
    section.cards.push_back({ranked.size() > 1 ? headline.label : std::string(measure.label),
                             format_reading(best, measure.key),
                             std::string(measure.unit),
                             {best.name, entry_href(best.id)},
                             tie_of(ranked, measure.key),
                             is_score ? Strings() : best.tags});
    if (machine.entries.size() > 1) section.charts.push_back(leaders_chart(headline, ranked));
  }
  if (machine.entries.size() == 1) {
    const Entry& only = *machine.entries.front();
    if (section.cards.empty()) section.note = only.name;
    section.charts = {kinds_chart(only.chat)};
    if (only.ladder != nullptr) section.charts.push_back(depth_charts({{only.name, only.ladder}}).front());
  }
  return section;
}

}  // namespace

Page home_page(const LabView& lab, const std::string& title) {
  const auto machines = std::ranges::count_if(
      lab.machines, [](const MachineView& machine) { return machine.latest->hardware.has_value(); });
  std::string extent = counted(std::ssize(lab.runs), "run");
  if (!lab.entries.empty()) extent += " of " + counted(std::ssize(lab.entries), "config");
  if (machines == 1) extent += " on " + lab.machines.front().name;
  if (machines > 1) extent += fmt::format(" on {} machines", machines);
  Page page{
      .path = "index.html", .title = title, .lead = extent + ". Every figure links to its checks and its raw data."};
  for (const MachineView& machine : lab.machines) {
    Section headlines = headlines_of(machine);
    headlines.heading = lab.heading_of(machine);
    page.sections.push_back(std::move(headlines));
    if (machine.latest->hardware)
      page.sections.push_back({.heading = lab.machines.size() > 1 ? "About this machine" : "The machine",
                               .fields = machine_fields(*machine.latest->hardware),
                               .folded = lab.machines.size() > 1});
  }
  RunList latest;
  for (const Run& run : std::span(lab.runs).last(std::min(lab.runs.size(), kRunsOnHome))) latest.push_back(&run);
  page.sections.push_back({.heading = "Latest runs", .grids = {runs_grid(latest, "Latest runs")}});
  return page;
}

}  // namespace tokdyno
