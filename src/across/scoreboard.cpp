#include "across/scoreboard.hpp"

#include <ranges>
#include <set>

#include "kinds/eval/kind.hpp"

namespace tokdyno {
namespace {

bool is_rankable(const Scorecard& card) { return card.coding_work_score && !card.throttled; }

// Says why two results of a benchmark cannot be paired, or returns "" if they can.
std::string obstacle(const CardRow& a, const CardRow& b) {
  if (a.subset_sha256 != b.subset_sha256) return "on different tasks";
  if (a.mode != b.mode)
    return fmt::format("in different modes ({}, {})", a.mode.value_or("none"), b.mode.value_or("none"));
  if (a.grader != b.grader) return "with different graders";
  return a.agent_network != b.agent_network ? "with and without the network" : "";
}

}  // namespace

void Scorecard::add(const Run& run, bool standard_only) {
  if (!is_of_kind(run, kEval) || run.status != Status::valid) return;
  if (run.throttled == true && !throttled && !benchmarks.empty()) return;
  std::map<std::string, CardRow> rows;
  for (const EvalRow& row : rows_of<EvalRow>(run)) {
    if (!standard_only || row.departures.empty()) rows[row.name] = {row, run.id};
  }
  if (rows.empty()) return;
  // The earlier benchmarks stay on the card only if they were throttled, or not, just as this run was.
  if (throttled == (run.throttled == true)) rows.merge(benchmarks);
  *this = {.name = title_of(run),
           .config_hash = run.config_hash,
           .engine_build = run.engine_build,
           .machine = run.machine,
           .throttled = run.throttled == true,
           .benchmarks = std::move(rows)};
  coding_work_score = total_of(task_scores(), Tier::both);
  quick_score = total_of(task_scores(), Tier::quick);
  if (benchmarks.contains("swebench")) issues_per_night = benchmarks["swebench"].issues_per_night;
  if (benchmarks.contains("bfcl")) bfcl_mode = benchmarks["bfcl"].mode;
}

BenchmarkScores Scorecard::task_scores() const {
  BenchmarkScores scores;
  for (const auto& [benchmark, row] : benchmarks) scores[benchmark] = row.task_scores;
  return scores;
}

std::tuple<bool, std::size_t, std::string> Scorecard::merit() const {
  std::string latest;
  for (const auto& [benchmark, row] : benchmarks) latest = std::max(latest, row.run);
  return {!throttled, benchmarks.size(), latest};
}

void Scoreboard::add(const Run& run) {
  if (!is_of_kind(run, kEval)) return;
  // Each row knows its own departures, so the protocol's suffix does not keep runs apart here.
  if (!pool_key(run)) {
    cards_[run.id].add(run, true);
    return;
  }
  const auto key_for = [&](const MaybeText& build) {
    return fmt::format("{}\n{}\n{}", *run.config_hash, *build, *run.machine);
  };
  // Results from before builds were told apart by their files count for every build of their version.
  if (const auto earlier = cards_.find(key_for(build_version(run))); earlier != cards_.end())
    cards_.try_emplace(key_for(run.engine_build), earlier->second);
  cards_[key_for(run.engine_build)].add(run, true);
}

std::vector<Scorecard> Scoreboard::cards() const {
  std::map<std::pair<MaybeText, std::string>, const Scorecard*> chosen;
  for (const auto& [key, card] : cards_) {
    if (card.benchmarks.empty()) continue;
    const Scorecard*& best = chosen[{card.machine, card.config_hash.value_or(key)}];
    if (best == nullptr || card.merit() > best->merit()) best = &card;
  }
  std::vector<Scorecard> cards;
  for (const auto& [key, card] : chosen) cards.push_back(*card);
  std::ranges::stable_sort(cards, {}, [](const Scorecard& card) {
    const auto& total = is_rankable(card) ? card.coding_work_score : card.quick_score;
    return std::tuple(card.machine, !is_rankable(card), card.throttled, total ? -total->score : 1.0, card.name);
  });
  for (auto first = cards.begin(); first != cards.end();) {
    const auto end =
        std::find_if(first, cards.end(), [&](const Scorecard& card) { return card.machine != first->machine; });
    std::vector<Score> totals;
    // Remote servers may each be on any machine, so they are listed and never ranked.
    for (auto card = first; card != end && card->machine && is_rankable(*card); ++card)
      totals.push_back(*card->coding_work_score);
    for (const auto& [place, rank] : std::views::enumerate(shared_ranks(totals))) first[place].rank = rank;
    first = end;
  }
  return cards;
}

std::vector<ScoreLine> compare_scores(const std::vector<Scorecard>& sides, Strings& notes) {
  std::map<std::string, ScoreLine> by_name;
  std::set<std::pair<std::size_t, std::string>> unpaired;  // a side, and a benchmark
  const auto new_line = [&](const std::string& name) {
    return ScoreLine{name, decltype(ScoreLine::scores)(sides.size()), decltype(ScoreLine::differences)(sides.size())};
  };
  const Scorecard& first = sides.front();
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const auto& [name, row] : sides[side].benchmarks) {
      by_name.try_emplace(name, new_line(name));
      ScoreLine& line = by_name.at(name);
      line.scores[side] = score_of(row.task_scores);
      const auto base = first.benchmarks.find(name);
      if (side == 0 || base == first.benchmarks.end()) continue;
      if (const std::string why = obstacle(base->second, row); !why.empty()) {
        notes.push_back(fmt::format("{} ran {}, so its scores, and totals that hold it, are not compared.", name, why));
        unpaired.emplace(side, name);
        continue;
      }
      line.differences[side] = paired_difference(base->second.task_scores, row.task_scores);
      if (row.task_time_s != base->second.task_time_s)
        notes.push_back(fmt::format("{} ran with different time limits.", name));
    }
  }
  std::vector<ScoreLine> lines;
  for (auto& [name, line] : by_name) lines.push_back(std::move(line));
  // A total is paired only if every benchmark in it could be.
  for (const Tier tier : {Tier::quick, Tier::both}) {
    ScoreLine line = new_line(tier == Tier::quick ? "quick_score" : "coding_work_score");
    for (std::size_t side = 0; side < sides.size(); ++side) {
      line.scores[side] = total_of(sides[side].task_scores(), tier);
      const bool blocked = std::ranges::any_of(kScoredBenchmarks, [&](const ScoredBenchmark& part) {
        return (part.quick || tier == Tier::both) && unpaired.contains({side, std::string(part.name)});
      });
      if (side > 0 && !blocked)
        line.differences[side] = paired_total(first.task_scores(), sides[side].task_scores(), tier);
    }
    if (std::ranges::any_of(line.scores, &std::optional<Score>::has_value)) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace tokdyno
