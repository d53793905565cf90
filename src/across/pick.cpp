#include "across/pick.hpp"

#include <ranges>
#include <set>

#include "across/answer_quality.hpp"
#include "kinds/ab/kind.hpp"
#include "kinds/ab/results.hpp"
#include "kinds/bench/results.hpp"
#include "kinds/quality/results.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kMostRunnersUp = 3;

// Says which limit an entry breaks, or returns "" if it keeps them all. A figure that was not measured meets no limit.
std::string broken_limit(const Entry& entry, const Wants& wants) {
  // That no GPU was found proves nothing, since some cannot be read.
  const Run& run = entry.described_by();
  const bool uses_no_gpu = run.server.model_gpu_bytes == 0 ||
                           (run.launch && (run.launch->cpu_only_build || run.launch->kept_on_cpu == "every layer"));
  for (const auto& [key, limit] : {std::pair{"vram_gib", wants.vram_gib},
                                   {"context", wants.context},
                                   {"decode_tok_s", wants.least_tok_s},
                                   {"power_w", wants.most_power_w}}) {
    const Measure& measure = measure_named(key);
    const Figure value = entry.figure(key);
    if (!limit || (measure.key == "vram_gib" && uses_no_gpu)) continue;
    if (!value) return fmt::format("{} was not measured", measure.label);
    if (measure.higher_is_better ? value < limit : value > limit)
      return fmt::format("{} is {:.5g} {}, against a limit of {:g}", measure.label, *value, measure.unit, *limit);
  }
  return "";
}

std::string_view model_key(const Entry& entry) { return served_model_hash(entry.described_by()); }

// Builds the tokdyno command that measures these entries. Returns null if the configs' names do not tell them apart, as
// after a file was edited.
MaybeText command_on(const std::string& command, const EntryList& entries) {
  Strings names;
  for (const Entry* entry : entries) names.push_back(title_of(*entry->runs.back()));
  const std::string line = fmt::format("tokdyno {} {}", command, shell_line(names));
  if (command == "ab" && model_key(*entries[0]) != model_key(*entries[1])) {
    return line + " " +
           shell_line(Strings{"--model", entries[0]->described_by().server.model, "--model-b",
                              entries[1]->described_by().server.model});
  }
  return std::set(names.begin(), names.end()).size() == names.size() ? MaybeText(line) : std::nullopt;
}

// Whether one side of an A/B run is this entry.
bool is_side(const Run& side, const Entry& entry) {
  return entry.config_hash && side.config_hash == entry.config_hash && served_model_hash(side) == model_key(entry) &&
         same_build(side, entry.described_by());
}

// Returns the winner of the latest `ab` run on these two entries that had a winner, or null if there is no such run.
const Entry* settled_by_ab(const std::vector<Run>& runs, const Entry& first, const Entry& second,
                           std::string_view metric) {
  for (const Run& run : runs | std::views::reverse) {
    if (!is_of_kind(run, kAb) || !counts_for_headlines(run) || run.machine != first.machine) continue;
    const AbRow* row = find_metric(run, metric);
    const std::vector<Run> sides = decode<AbSettings>(run.settings).sides;
    if (row == nullptr || row->verdict == kTooClose || sides.size() != 2) continue;
    const bool a_won = row->verdict == kSideA;
    const Run& winner = sides[a_won ? 0 : 1];
    const Run& loser = sides[a_won ? 1 : 0];
    if (is_side(winner, first) && is_side(loser, second)) return &first;
    if (is_side(winner, second) && is_side(loser, first)) return &second;
  }
  return nullptr;
}

std::vector<std::optional<Divergence>> divergences_of_entries(const std::vector<Run>& runs, const EntryList& entries) {
  RunList subjects;
  for (const Entry* entry : entries) subjects.push_back(&entry->described_by());
  return divergences_of(runs, subjects);
}

// Each candidate's KL divergence from one baseline on one text. It is empty unless all of them have one.
std::vector<Score> divergences(const std::vector<Run>& runs, const EntryList& candidates) {
  const auto found = divergences_of_entries(runs, candidates);
  std::vector<Score> on_one_scale;
  for (const auto& divergence : found) {
    if (!divergence || divergence->scale != found.front()->scale) return {};
    on_one_scale.push_back(divergence->kl);
  }
  return on_one_scale;
}

using ScoresByEntry = std::map<const Entry*, std::map<std::string, NamedScore>>;

// Returns the set of tasks that most evals have in common, if two do. Entries that share one eval's score count once.
MaybeText most_shared_tasks(const ScoresByEntry& scored) {
  std::map<std::string, std::set<std::string>> evals_by_tasks;
  for (const auto& [entry, scores] : scored) {
    for (const auto& [tasks, named] : scores) evals_by_tasks[tasks].insert(named.run);
  }
  const auto most = std::ranges::max_element(evals_by_tasks, {}, [](const auto& evals) { return evals.second.size(); });
  return most != evals_by_tasks.end() && most->second.size() > 1 ? MaybeText(most->first) : std::nullopt;
}

// Takes the entries that have a score on the most shared tasks. Returns each one's mean score on all the benchmarks
// that they share, and names those benchmarks.
std::map<const Entry*, Score> shared_scores(const EntryList& entries, const std::vector<Run>& runs,
                                            Strings& benchmarks) {
  ScoresByEntry scored;
  for (const Entry* entry : entries) scored[entry] = scores_of_model(runs, entry->described_by());
  std::map<const Entry*, Score> means;
  const MaybeText most_shared = most_shared_tasks(scored);
  if (!most_shared) return means;
  std::erase_if(scored, [&](const auto& entry) { return !entry.second.contains(*most_shared); });
  for (const auto& [tasks, named] : scored.begin()->second) {
    if (!std::ranges::all_of(scored, [&](const auto& other) { return other.second.contains(tasks); })) continue;
    benchmarks.push_back(named.benchmark);
    for (const auto& [entry, scores] : scored) {
      const Score& score = scores.at(tasks).score;
      means[entry] = {means[entry].score + score.score, std::hypot(means[entry].se, score.se)};
    }
  }
  const auto count = static_cast<double>(benchmarks.size());
  for (auto& [entry, sum] : means) sum = {sum.score / count, sum.se / count};
  return means;
}

struct BestScore {
  std::string words;  // empty where the entries share no benchmark
  std::vector<const Entry*> holders;
};

// Keeps the entries that score best, or are tied with the best, on the benchmarks that they share.
BestScore keep_the_best_scores(Pick& result, EntryList& entries, const std::vector<Run>& runs) {
  Strings benchmarks;
  const std::map<const Entry*, Score> means = shared_scores(entries, runs, benchmarks);
  if (means.empty()) return {};
  const Score best = std::ranges::max(means | std::views::values, {}, &Score::score);
  const std::string tasks = join(benchmarks, " and ");
  std::erase_if(entries, [&](const Entry* entry) {
    const auto own = means.find(entry);
    if (own != means.end() && (own->second.score == best.score || tied(best, own->second))) return false;
    result.ruled_out[entry->name] = own == means.end() ? "it has no score on " + tasks
                                                       : fmt::format("it scores {:.1f} on {}, against {:.1f}",
                                                                     own->second.score, tasks, best.score);
    return true;
  });
  EntryList holders = entries;
  std::erase_if(holders, [&](const Entry* entry) { return means.at(entry).score != best.score; });
  return {fmt::format("the best score on {}, {:.1f} ± {:.1f}", tasks, best.score, best.se), holders};
}

// Drops the entries whose answers have drifted noticeably from their baseline's, unless that is all of them.
void keep_faithful_weights(Pick& result, EntryList& entries, const std::vector<Run>& runs) {
  const auto found = divergences_of_entries(runs, entries);
  EntryList faithful;
  std::map<std::string, std::string> reasons;
  for (const auto& [entry, own] : std::views::zip(entries, found)) {
    const auto divergence = own ? own : least_divergence_of_files(runs, entry->described_by());
    if (!divergence || divergence->kl.score < kNoticeableDivergence) {
      faithful.push_back(entry);
    } else {
      reasons[entry->name] = fmt::format("its KL divergence from {} is {}, {:.3g}", divergence->baseline,
                                         size_of_divergence(divergence->kl.score), divergence->kl.score);
    }
  }
  if (std::ranges::none_of(faithful, [](const Entry* entry) { return entry->figure("decode_tok_s").has_value(); }))
    return;
  entries = std::move(faithful);
  result.ruled_out.merge(reasons);
}

// Says what is known of how well an entry answers, as the end of a sentence on its speed.
std::string quality_in_words(const Entry& entry, const std::vector<Run>& runs) {
  Strings facts;
  if (const auto divergence = divergences_of_entries(runs, {&entry}).front()) {
    const double kl = divergence->kl.score;
    facts.push_back(kl == 0 ? "it is the baseline of the KL divergences"
                            : fmt::format("its KL divergence from {} is {}, {:.3g}", divergence->baseline,
                                          size_of_divergence(kl), kl));
  }
  for (const auto& [tasks, named] : scores_of_model(runs, entry.described_by()))
    facts.push_back(fmt::format("it scores {:.1f} on {}", named.score.score, named.benchmark));
  return facts.empty() ? "" : "; " + join(facts, "; ");
}

void pick_by_score(Pick& result, EntryList ranked, const std::vector<Run>& runs, std::string_view key) {
  const auto total = [&](const Entry* entry) -> Score { return *entry->scores->total(key); };
  const Entry* leader = ranked.front();
  result.entry = leader;
  result.why = fmt::format("the best {}, {:.1f} ± {:.1f}", lower(measure_named(key).label), total(leader).score,
                           total(leader).se);
  std::erase_if(ranked, [&](const Entry* entry) { return !tied(total(leader), total(entry)); });
  EntryList same_model = ranked;
  std::erase_if(same_model, [&](const Entry* entry) { return entry->model != leader->model; });
  const std::vector<Score> drift = same_model.size() > 1 ? divergences(runs, same_model) : std::vector<Score>();
  if (!drift.empty()) {
    const auto least = static_cast<std::size_t>(std::ranges::min_element(drift, {}, &Score::score) - drift.begin());
    result.entry = same_model[least];
    for (std::size_t i = 0; i < same_model.size(); ++i) {
      if (!tied(drift[least], drift[i])) std::erase(ranked, same_model[i]);
    }
    result.why = fmt::format(
        "a {} of {:.1f} ± {:.1f}, tied for the best, and of those of its model the least KL divergence, {:.4g}",
        lower(measure_named(key).label), total(result.entry).score, total(result.entry).se, drift[least].score);
  }
  std::erase(ranked, result.entry);
  for (const Entry* entry : ranked) result.tied_with.push_back(entry->name);
  if (ranked.empty()) return;
  if (same_model.size() > 1 && drift.empty()) {
    result.settle_by = command_on("quality", same_model);
  } else if (key == "quick_score") {
    result.settle_by = command_on("run --only deep-eval", {result.entry, ranked.front()});
  } else {
    // With equal scores and nothing more to score, the faster one is the better one to run.
    result.settle_by = command_on("ab", {result.entry, ranked.front()});
  }
}

// Returns the interval of a decode speed that comes from a single bench run.
std::optional<Interval> bench_interval_of(const Entry& entry, std::string_view key) {
  if (key != "decode_tok_s" || entry.speed_runs == entry.chat || entry.speed_runs.size() != 1) return std::nullopt;
  const BenchRow* row = shallowest_row(*entry.speed_runs.front());
  return row != nullptr ? row->decode_interval : std::nullopt;
}

bool is_clearly_behind(const Entry& entry, const Entry& best, std::string_view key) {
  const auto own = bench_interval_of(entry, key);
  const auto leaders_own = bench_interval_of(best, key);
  const bool intervals_overlap = own && leaders_own && leaders_own->low <= own->high;
  return !intervals_overlap && *entry.figure(key) < *best.figure(key) * (1 - kRunToRunNoise);
}

void pick_by_figure(Pick& result, const EntryList& ranked, const std::vector<Run>& runs, std::string_view key) {
  const Entry* best = ranked.front();
  EntryList close = ranked;
  std::erase_if(close, [&](const Entry* entry) { return is_clearly_behind(*entry, *best, key); });
  // The pick is the fastest entry that has lost no A/B run to another. Verdicts that go round in a circle settle
  // nothing.
  const auto has_lost = [&](const Entry* entry) {
    return std::ranges::any_of(
        close, [&](const Entry* other) { return other != entry && settled_by_ab(runs, *entry, *other, key) == other; });
  };
  EntryList unbeaten = close;
  std::erase_if(unbeaten, has_lost);
  const bool ab_ruled_some_out = !unbeaten.empty() && unbeaten.size() < close.size();
  if (ab_ruled_some_out) close = unbeaten;
  best = close.front();
  close.erase(close.begin());
  result.entry = best;
  std::string merit = key == "tokens_per_joule" ? "most efficient" : "fastest";
  const std::string quality = quality_in_words(*best, runs);
  if (key != "tokens_per_joule" && !best->scores && quality.empty()) merit += "; quality not measured";
  result.why = fmt::format("{} ({:.4g} {}{}){}", merit, *best->figure(key), measure_named(key).unit,
                           ab_ruled_some_out ? ", and A/B runs rule out others as fast" : "", quality);
  for (const Entry* entry : close) result.tied_with.push_back(entry->name);
  if (!close.empty()) result.settle_by = command_on("ab", {best, close.front()});
}

// Whether the entry has no speed because it is only the launch by which a ranked model's quality was measured.
bool is_another_launch_of(const Entry& entry, const EntryList& ranked) {
  const auto has_its_title = [&](const Entry* other) {
    return title_of(other->described_by()) == title_of(entry.described_by());
  };
  return entry.speed_runs.empty() && !entry.scores && std::ranges::any_of(ranked, has_its_title);
}

// Lists the figures that can decide a goal. The first that any entry has is used.
std::vector<std::string_view> deciding_figures(std::string_view goal) {
  if (goal == "coding") return {"coding_work_score", "quick_score", "decode_tok_s"};
  if (goal == "speed") return {"decode_tok_s"};
  return {"tokens_per_joule"};
}

}  // namespace

Pick pick(EntryList entries, const std::vector<Run>& runs, const Wants& wants) {
  Pick result;
  std::erase_if(entries, [&](const Entry* entry) {
    const std::string reason = broken_limit(*entry, wants);
    if (!reason.empty()) result.ruled_out[entry->name] = reason;
    return !reason.empty();
  });
  BestScore by_score;
  for (const std::string_view key : deciding_figures(wants.goal)) {
    // With no standard score, the lab's other evidence of quality narrows the field before speed decides.
    if (wants.goal == "coding" && key == "decode_tok_s") {
      by_score = keep_the_best_scores(result, entries, runs);
      keep_faithful_weights(result, entries, runs);
    }
    const EntryList ranked = leaders(entries, measure_named(key));
    if (ranked.empty()) continue;
    for (const Entry* entry : entries) {
      if (std::ranges::count(ranked, entry) == 0 && !is_another_launch_of(*entry, ranked))
        result.ruled_out[entry->name] = fmt::format("it has no {}figure for {}", entry->figure(key) ? "standard " : "",
                                                    lower(measure_named(key).label));
    }
    if (key.ends_with("_score")) {
      pick_by_score(result, ranked, runs, key);
    } else {
      pick_by_figure(result, ranked, runs, key);
      if (ranked.size() == 1 && std::ranges::contains(by_score.holders, result.entry)) {
        result.why = by_score.words;
      } else if (!by_score.words.empty()) {
        result.why = fmt::format("of those tied for {}, the {}", by_score.words, result.why);
      }
    }
    for (const Entry* entry : ranked) {
      if (entry != result.entry && std::ranges::count(result.tied_with, entry->name) == 0 &&
          result.runners_up.size() < kMostRunnersUp)
        result.runners_up.push_back(
            fmt::format("{} ({:.4g} {})", entry->name, *entry->figure(key), measure_named(key).unit));
    }
    return result;
  }
  if (!by_score.holders.empty()) {
    result.entry = by_score.holders.front();
    result.why = by_score.words;
    for (const Entry* entry : entries) {
      if (entry != result.entry) result.tied_with.push_back(entry->name);
    }
  } else if (entries.empty()) {
    result.why = "no config is within the limits";
  } else if (wants.goal == "efficiency") {
    result.why = "no config has a figure for tokens per joule, which takes a GPU whose power can be read";
  } else {
    result.why = "no config has a valid chat run or bench run";
  }
  return result;
}

}  // namespace tokdyno
