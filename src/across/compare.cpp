#include "across/compare.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "kinds/eval/kind.hpp"
#include "report/conditions.hpp"

namespace tokdyno {
namespace {

// A run, with the figures that its kind offers.
struct ComparedRun {
  const Run* run;
  ComparedRows rows;

  bool operator<(const ComparedRun& other) const { return run < other.run; }
};

// The runs of one side that are of one protocol family, oldest first.
using Pool = std::vector<ComparedRun>;

ComparedRun with_its_figures(const Run& run) {
  const RunKind& kind = kind_of(run);
  return {&run, kind.compared != nullptr ? kind.compared(run) : ComparedRows()};
}

// Collects a side's runs that are of the same protocol family as `example`.
Pool pool_for(const Side& side, const Run& example) {
  Pool pool;
  for (const Run& run : side.runs) {
    if (family_of(run) == family_of(example)) pool.push_back(with_its_figures(run));
  }
  // An import or a single ladder is set against whatever ladder the other side has. The notes then say so.
  const bool is_one_ladder = side.runs.size() == 1 && kind_of(side.runs.front()).rows_are_speed_tests;
  if (pool.empty() && is_one_ladder && kind_of(example).rows_are_speed_tests)
    pool.push_back(with_its_figures(side.runs.front()));
  return pool;
}

// One figure of one side.
struct Measured {
  Figure value;
  Values repeats;
  bool sound = true;  // every run that gave it is valid
};

class Comparer {
 public:
  explicit Comparer(const std::vector<Side>& sides) : sides_(sides) {
    for (const Side& side : sides) {
      SideInfo& info = result.sides.emplace_back(SideInfo{side.name, title_of(side.runs.back())});
      for (const Run& run : side.runs) {
        info.runs.push_back(run.id);
        ++info.runs_by_protocol[family_of(run)];
      }
    }
  }

  Comparison result;

  // Adds the lines and the notes for the protocol family of `example`, if at least two sides have runs of it.
  void add_family(const Run& example) {
    std::vector<Pool> pools;
    for (const Side& side : sides_) pools.push_back(pool_for(side, example));
    if (std::ranges::count_if(pools, std::not_fn(&Pool::empty)) < 2) return;
    const bool is_new = seen_pools_.insert(pools).second;
    if (!is_new) return;
    note_conditions(pools);

    // The first side that has rows decides which figures are compared. Any side may add a row.
    const std::vector<ComparedFigure>* figures = nullptr;
    std::set<std::string_view> seen_rows;
    for (const Pool& pool : pools) {
      if (pool.empty()) continue;
      for (const ComparedRow& row : pool.back().rows) {
        if (figures == nullptr) figures = &row.figures;
        const bool is_new_row = seen_rows.insert(row.name).second;
        if (!is_new_row) continue;
        for (const ComparedFigure& figure : *figures)
          add_line({family_of(example), row.name, std::string(figure.key), std::string(figure.label)}, pools);
      }
    }
  }

 private:
  void note(const std::string& text) {
    if (!std::ranges::contains(result.notes, text)) result.notes.push_back(text);
  }

  // Returns the run's figure for a line of the comparison, or null if the run has no valid value for it.
  const ComparedFigure* find_figure(const ComparedRun& compared, const ComparisonLine& line) {
    // An import may have several rows of one name, for different models or settings. None stands for the others.
    if (std::ranges::count(compared.rows, line.row, &ComparedRow::name) > 1) {
      note(fmt::format("{} has several tests of one name, which are left out. `tokdyno show` lists them.",
                       compared.run->id));
      return nullptr;
    }
    const auto row = std::ranges::find(compared.rows, line.row, &ComparedRow::name);
    if (row == compared.rows.end() || !row->valid) return nullptr;
    const auto figure = std::ranges::find(row->figures, line.metric, &ComparedFigure::key);
    return figure != row->figures.end() && figure->value ? &*figure : nullptr;
  }

  Measured measure(const Pool& pool, const ComparisonLine& line) {
    Measured measured;
    Values within_the_last_run;
    for (const ComparedRun& compared : pool) {
      const ComparedFigure* figure = find_figure(compared, line);
      if (figure == nullptr) continue;
      measured.repeats.push_back(*figure->value);
      measured.sound &= compared.run->status == Status::valid;
      within_the_last_run = figure->repeats;
    }
    measured.value = mean_of(measured.repeats);
    if (measured.repeats.size() == 1) measured.repeats = within_the_last_run;
    return measured;
  }

  void add_line(ComparisonLine line, const std::vector<Pool>& pools) {
    const Measured base = measure(pools.front(), line);
    for (const Pool& pool : pools) {
      const Measured other = measure(pool, line);
      line.values.push_back(other.value);
      auto& ratio = line.ratios.emplace_back();
      const Figure estimate = divide(other.value, base.value);
      if (&pool == &pools.front() || !estimate || !base.sound || !other.sound) continue;
      ratio = {*estimate};
      if (const auto interval = interval_of_ratio(base.repeats, other.repeats)) {
        // The interval is centred on the ratio that is shown, which is a ratio of plain means.
        const double margin = std::sqrt(interval->high / interval->low);
        ratio = {*estimate, *estimate / margin, *estimate * margin};
        note(kIntervalsNote);
      } else {
        note(kNoIntervalNote);
      }
    }
    if (std::ranges::any_of(line.values, &Figure::has_value)) result.lines.push_back(std::move(line));
  }

  static json::object conditions_of(const Run& run) {
    json::object flat{{"model", run.server.model},
                      {"quantisation", encode(run.server.quantisation)},
                      {"engine", run.engine_build.value_or(run.server.engine)},
                      {"machine", encode(run.machine)},
                      {"config", encode(run.config_hash)},
                      {"context", encode(run.server.context)},
                      {"slots", encode(run.server.slots)}};
    for (const char* key : {"max_tokens", "warmup_rounds", "thinking", "extra_body", "via", "prompt_tokens"})
      flat[key] = at(run.settings, key);
    for (const auto& [key, value] : object_at(run.settings, "source")) flat[key] = value;  // of an import
    for (const auto& [key, value] : launch_settings_of(run)) flat[key] = value;
    return flat;
  }

  void note_conditions(const std::vector<Pool>& pools) {
    std::map<std::string, json::array> settings;
    std::vector<const Run*> present;
    std::set<std::string> power_scopes;
    for (std::size_t side = 0; side < pools.size(); ++side) {
      const Run& run = pools[side].empty() ? sides_[side].runs.back() : *pools[side].back().run;
      for (const auto& [key, value] : conditions_of(run)) {
        json::array& of_each_side = settings[std::string(key)];
        of_each_side.resize(pools.size());
        of_each_side[side] = value;
      }
      if (pools[side].empty()) continue;
      present.push_back(&run);
      const ComparedRows& rows = pools[side].back().rows;
      power_scopes.insert(!rows.empty() && rows.front().gpu_energy ? rows.front().gpu_energy->scope : "");
      if (run.status != Status::valid) note(fmt::format("{} is {}, so it gets no ratio.", run.id, name_of(run.status)));
      for (const std::string& tag : run.tags) {
        if (tag != "non-standard") note(fmt::format("{} is tagged '{}'.", sides_[side].name, tag));
      }
    }
    for (auto& [key, values] : settings) {
      if (std::ranges::count(values, values.front()) != std::ssize(values))
        result.differences.try_emplace(key, std::move(values));
    }
    const auto differ = [&](auto get) {
      return std::ranges::any_of(
          present, [&](const Run* run) { return std::invoke(get, *run) != std::invoke(get, *present.front()); });
    };
    // An eval's rows say for themselves how they differ.
    if (differ(&Run::protocol) && !is_of_kind(*present.front(), kEval))
      note("The protocols differ, so the sides did not do the same work.");
    if (differ(&Run::machine)) note("The machines differ.");
    if (std::ranges::any_of(present, [](const Run* run) { return !run->machine; }))
      note("A machine is not known, so the hardware may differ.");
    if (differ(&Run::engine_build)) note("The engine builds differ.");
    if (differ([](const Run& run) { return run.server.model; }))
      note("The models differ. Where their tokenizers do too, a token is not the same amount of text.");
    if (power_scopes.size() > 1) note("The power figures have different scopes.");
  }

  const std::vector<Side>& sides_;
  std::set<std::vector<Pool>> seen_pools_;
};

}  // namespace

Comparison compare_sides(const std::vector<Side>& sides, const std::vector<Run>& evidence) {
  std::map<std::string, const Run*> families;
  for (const Side& side : sides) {
    for (const Run& run : side.runs) families.try_emplace(family_of(run), &run);
  }
  Comparer comparer(sides);
  for (const auto& [family, example] : families) comparer.add_family(*example);
  std::vector<Scorecard> cards(sides.size());
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const Run& run : sides[side].runs) cards[side].add(run, false);
  }
  if (std::ranges::count_if(cards, [](const Scorecard& card) { return !card.benchmarks.empty(); }) > 1)
    comparer.result.scores = compare_scores(cards, comparer.result.notes);
  const auto invalid_eval = [](const Side& side) {
    return is_of_kind(side.runs.back(), kEval) && side.runs.back().status != Status::valid;
  };
  if (const auto side = std::ranges::find_if(sides, invalid_eval); side != sides.end())
    refuse("{} is {}, so it has no scores to compare", side->name, name_of(side->runs.back().status));
  comparer.result.overview = overview_of(sides, evidence, comparer.result.notes);
  const auto has_a_speed = [](const OverviewRow& row) { return row.decode_tok_s.has_value(); };
  const bool all_have_speeds = std::ranges::all_of(comparer.result.overview, has_a_speed);
  if (comparer.result.lines.empty() && comparer.result.scores.empty() && !all_have_speeds)
    refuse("these have no figures in common: they are of {}", fmt::join(families | std::views::keys, " and "));
  return std::move(comparer.result);
}

}  // namespace tokdyno
