#include "analysis/compare.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <set>

namespace tokdyno {
namespace {

using Pool = std::vector<const Run*>;

// An import or a single ladder is set against whatever ladder the other side has; the notes say so.
Pool pool_for(const Side& side, const std::string& family) {
  Pool pool;
  for (const Run& run : side.runs) {
    if (family_of(run) == family) pool.push_back(&run);
  }
  const bool lone_ladder = side.runs.size() == 1 && (side.runs[0].kind == "depth" || side.runs[0].kind == "import");
  if (pool.empty() && lone_ladder && (family.starts_with("depth") || family == "import"))
    pool.push_back(&side.runs.front());
  return pool;
}

// An import may have several rows of one name, for different models or settings. None of them stands for the others.
const json::value* row_named(const Run& run, std::string_view name, bool& ambiguous) {
  const json::value* found = nullptr;
  for (const json::value& row : run.results) {
    if (text_at(row, "name") != name) continue;
    ambiguous |= found != nullptr;
    if (found != nullptr) return nullptr;
    found = &row;
  }
  return found;
}

struct Measured {
  Figure value;
  Values repeats;
  bool sound = true;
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

  void add_family(const std::string& family, const std::function<std::vector<Compared>(const Run&)>& figures_of) {
    std::vector<Pool> pools;
    for (const Side& side : sides_) pools.push_back(pool_for(side, family));
    if (std::ranges::count_if(pools, std::not_fn(&Pool::empty)) < 2 || !seen_pools_.insert(pools).second) return;
    note_conditions(pools);
    const Run& sample = *std::ranges::find_if_not(pools, &Pool::empty)->back();
    std::set<std::string_view> seen;
    for (const Pool& pool : pools) {
      for (const json::value& row : pool.empty() ? no_rows_ : pool.back()->results) {
        if (!seen.insert(text_at(row, "name")).second) continue;
        for (const Compared& figure : figures_of(sample))
          add_line({family, std::string(text_at(row, "name")), figure.path, figure.label}, pools);
      }
    }
  }

 private:
  void note(const std::string& text) {
    if (std::ranges::count(result.notes, text) == 0) result.notes.push_back(text);
  }

  Measured measure(const Pool& pool, const ComparisonLine& line) {
    Measured measured;
    const json::value* last = nullptr;
    for (const Run* run : pool) {
      bool ambiguous = false;
      const json::value* row = row_named(*run, line.row, ambiguous);
      if (ambiguous)
        note(fmt::format("{} has several tests of one name, which are left out. `tokdyno show` lists them.", run->id));
      if (row == nullptr || flag_at(*row, "valid") == false || !number_at(*row, line.metric)) continue;
      measured.repeats.push_back(*number_at(*row, line.metric));
      measured.sound &= run->status == Status::valid;
      last = row;
    }
    measured.value = mean_of(measured.repeats);
    if (measured.repeats.size() == 1) {
      const char* within_run = line.metric == "tok_s"          ? "samples_tok_s"
                               : line.metric == "decode_tok_s" ? "rounds_tok_s"
                                                               : "-";
      measured.repeats =
          collect(list_at(*last, within_run), [](const json::value& value) { return number_at(value, ""); });
    }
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
        // Centred on the ratio that is shown, which is of plain means.
        const double margin = std::sqrt(interval->high / interval->low);
        ratio = {*estimate, *estimate / margin, *estimate * margin};
        note(
            "Intervals are 95%, from repeated runs or rounds. They leave out drift between the sides, such as a warmer "
            "card.");
      } else {
        note(
            "A ratio without an interval may be noise: repeated runs differ by a few percent. Repeat the runs, or use "
            "--repeat.");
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
    Pool present;
    for (std::size_t side = 0; side < pools.size(); ++side) {
      const Run& run = pools[side].empty() ? sides_[side].runs.back() : *pools[side].back();
      for (const auto& [key, value] : conditions_of(run))
        settings.try_emplace(std::string(key), pools.size(), nullptr).first->second[side] = value;
      if (pools[side].empty()) continue;
      present.push_back(&run);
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
    if (differ(&Run::protocol) && present.front()->kind != "eval")
      note("The protocols differ, so the sides did not do the same work.");
    if (differ(&Run::machine)) note("The machines differ.");
    if (std::ranges::any_of(present, [](const Run* run) { return !run->machine; }))
      note("A machine is not known, so the hardware may differ.");
    if (differ(&Run::engine_build)) note("The engine builds differ.");
    if (differ([](const Run& run) { return run.server.model; }))
      note("The models differ. Where their tokenizers do too, a token is not the same amount of text.");
    if (differ([](const Run& run) {
          return run.results.empty() ? std::string_view() : text_at(run.results.front(), "gpu_energy.scope");
        })) {
      note("The power figures have different scopes.");
    }
  }

  const std::vector<Side>& sides_;
  const json::array no_rows_;
  std::set<std::vector<Pool>> seen_pools_;
};

}  // namespace

std::string family_of(const Run& run) { return run.protocol.substr(0, run.protocol.find('/')); }

Comparison compare(const std::vector<Side>& sides, const std::function<std::vector<Compared>(const Run&)>& figures_of) {
  std::set<std::string> families;
  for (const Side& side : sides) {
    for (const Run& run : side.runs) families.insert(family_of(run));
  }
  Comparer comparer(sides);
  for (const std::string& family : families) comparer.add_family(family, figures_of);
  std::vector<Scorecard> cards(sides.size());
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const Run& run : sides[side].runs) cards[side].add(run, false);
  }
  if (std::ranges::count_if(cards, [](const Scorecard& card) { return !card.benchmarks.empty(); }) > 1)
    comparer.result.scores = compare_scores(cards, comparer.result.notes);
  const auto invalid_eval = [](const Side& side) {
    return side.runs.back().kind == "eval" && side.runs.back().status != Status::valid;
  };
  if (const auto side = std::ranges::find_if(sides, invalid_eval); side != sides.end())
    refuse("{} is {}, so it has no scores to compare", side->name, name_of(side->runs.back().status));
  if (comparer.result.lines.empty() && comparer.result.scores.empty())
    refuse("these have no figures in common: they are of {}", fmt::join(families, " and "));
  return std::move(comparer.result);
}

}  // namespace tokdyno
