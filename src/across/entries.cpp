#include "across/entries.hpp"

#include "base/hash.hpp"
#include "base/pattern.hpp"
#include "kinds/bench/kind.hpp"
#include "kinds/chat/kind.hpp"
#include "kinds/depth/results.hpp"

namespace tokdyno {
namespace {

Figure in_gib(const Count& bytes) { return divide(bytes, kGiB); }

Values values_in_pass(const RunList& chat, std::string_view pass, const PassFigure& figure) {
  return collect(chat, [&](const Run* run) {
    const ChatRow* row = find_pass(*run, pass);
    return row != nullptr ? figure(*row) : std::nullopt;
  });
}

std::optional<Reading> reading_of(Values of_each_run) {
  const auto spread = spread_of(std::move(of_each_run));
  if (!spread) return std::nullopt;
  return spread->min < spread->max ? Reading{spread->mean, spread->min, spread->max} : Reading{spread->mean};
}

// The least and the greatest of a time, over all the requests of a pass.
std::optional<Interval> range_of_requests(const RunList& chat, std::string_view pass,
                                          std::optional<Spread> StreamFigures::* times) {
  const Values least = values_in_pass(chat, pass, [&](const ChatRow& row) { return least_of(row.*times); });
  const Values most = values_in_pass(chat, pass, [&](const ChatRow& row) { return greatest_of(row.*times); });
  if (least.empty()) return std::nullopt;
  return Interval{std::ranges::min(least), std::ranges::max(most)};
}

std::optional<Reading> decode_speed(const RunList& chat, std::string_view pass) {
  const auto speed = pooled_reading(chat, pass, &ChatRow::decode_tok_s);
  const auto tpot_ms = range_of_requests(chat, pass, &ChatRow::tpot_ms);
  return speed && tpot_ms ? Reading{speed->value, divide(1000, tpot_ms->high), divide(1000, tpot_ms->low)} : speed;
}

std::optional<Reading> first_token_wait(const RunList& chat) {
  const auto wait = pooled_reading(chat, kDefaultPass, [](const ChatRow& row) { return median_of(row.ttft_ms); });
  const auto range = range_of_requests(chat, kDefaultPass, &ChatRow::ttft_ms);
  return wait && range ? Reading{wait->value, range->low, range->high} : wait;
}

Figure pp512_of(const Run* ladder) {
  const std::vector<DepthRow>& tests = rows_of<DepthRow>(*ladder);
  const auto test = std::ranges::find(tests, "pp512", &DepthRow::name);
  return test != tests.end() ? test->tok_s : std::nullopt;
}

void add_bench_speeds(Entry& entry) {
  for (const char* key : {"greedy_tok_s", "prompt_tok_s"}) entry.figures.erase(key);
  for (const auto& [key, figure] : {std::pair<const char*, Figure BenchRow::*>{"decode_tok_s", &BenchRow::decode_tok_s},
                                    {"ttft_ms", &BenchRow::first_token_ms},
                                    {"pp512_tok_s", &BenchRow::prompt_tok_s},
                                    {"accepted_per_step", &BenchRow::accepted_per_step},
                                    {"power_w", &BenchRow::power_w},
                                    {"tokens_per_joule", &BenchRow::tokens_per_joule}}) {
    entry.figures.erase(key);
    const auto reading =
        reading_of(collect(entry.speed_runs, [&](const Run* run) { return shallowest_row(*run)->*figure; }));
    if (reading) entry.figures[key] = *reading;
  }
}

void add_speeds(Entry& entry) {
  const auto put = [&](const char* key, const std::optional<Reading>& reading) {
    if (reading) entry.figures[key] = *reading;
  };
  put("decode_tok_s", decode_speed(entry.chat, kDefaultPass));
  put("greedy_tok_s", decode_speed(entry.chat, kGreedyPass));
  put("ttft_ms", first_token_wait(entry.chat));
  put("prompt_tok_s", pooled_reading(entry.chat, kDefaultPass, &ChatRow::prompt_tok_s));
  put("accepted_per_step", pooled_reading(entry.chat, kDefaultPass, &ChatRow::accepted_per_step));
  put("power_w", pooled_reading(entry.chat, kDefaultPass, &ChatRow::power_w));
  put("tokens_per_joule", pooled_reading(entry.chat, kDefaultPass, &ChatRow::tokens_per_joule));
  put("pp512_tok_s", reading_of(collect(latest_pool(entry.runs, kServedLadder), pp512_of)));

  if (entry.speed_runs != entry.chat) add_bench_speeds(entry);

  const Values vram = collect(entry.speed_runs, [](const Run* run) {
    return run->telemetry ? in_gib(run->telemetry->peak_vram_bytes) : std::nullopt;
  });
  if (!vram.empty()) put("vram_gib", Reading{std::ranges::max(vram)});
  const ServerInfo& server = entry.described_by().server;
  if (server.model_bytes) put("model_gib", Reading{*in_gib(server.model_bytes)});
  if (server.context) put("context", Reading{static_cast<double>(*server.context)});
}

// Fills in everything about an entry that follows from its runs, except the scores.
void describe_entry(Entry& entry) {
  entry.chat = latest_pool(entry.runs, kChat.name);
  RunList with_depth_0 = entry.runs;
  std::erase_if(with_depth_0,
                [](const Run* run) { return !is_of_kind(*run, kBench) || shallowest_row(*run) == nullptr; });
  const RunList bench = latest_pool(with_depth_0, kBench.name);
  const bool chat_is_standard = !entry.chat.empty() && entry.chat.back()->departures.empty();
  entry.speed_runs = chat_is_standard || bench.empty() ? entry.chat : bench;
  for (const std::string_view family : {kBenchLadder, kServedLadder}) {
    if (const RunList pool = latest_pool(entry.runs, family); !pool.empty()) entry.ladder = pool.back();
  }
  const Run& run = entry.described_by();
  entry.name = title_of(*entry.runs.back());
  entry.model = base_model_of(run);
  entry.quantisation = run.server.quantisation;
  entry.engine = run.server.engine;
  entry.engine_build = run.engine_build;
  entry.config_hash = run.config_hash;
  entry.machine = run.machine;
  for (const Run* pooled : entry.chat) entry.chat_runs.push_back(pooled->id);
  if (!entry.speed_runs.empty()) entry.tags = run.tags;
  if (entry.speed_runs != entry.chat) entry.tags.emplace_back("speeds from bench");
  if (!run.config_hash) entry.tags.emplace_back(run.launch ? "model not hashed" : "by URL");
  if (run.telemetry && run.telemetry->vram_preallocated) entry.tags.emplace_back("VRAM preallocated");
  add_speeds(entry);
}

void add_scores(Entry& entry, Scorecard card) {
  for (const auto& [key, total] :
       {std::pair{"coding_work_score", card.coding_work_score}, {"quick_score", card.quick_score}}) {
    if (total && !card.throttled)
      entry.figures[key] = {total->score, std::max(0.0, total->score - total->se),
                            std::min(100.0, total->score + total->se)};
  }
  entry.scores = std::move(card);
}

}  // namespace

Figure Entry::figure(std::string_view key) const {
  const auto found = figures.find(key);
  return found != figures.end() ? Figure(found->second.value) : std::nullopt;
}

const Run& Entry::described_by() const {
  if (!speed_runs.empty()) return *speed_runs.back();
  const auto served = std::find_if(runs.rbegin(), runs.rend(), [](const Run* run) {
    return kind_of(*run).subject == Subject::a_served_config && family_of(*run) != kBenchLadder;
  });
  return served != runs.rend() ? **served : *runs.back();
}

std::string slug_of(std::string_view text, std::string_view unique) {
  static const Pattern other("[^a-z0-9]+");
  static const Pattern ends("^-|-$");
  const std::string words = ends.replace(other.replace(lower(text.substr(0, 48)), "-"), "");
  return words + (words.empty() ? "" : "-") + short_hash(unique);
}

MaybeText entry_id_of(const Run& run) {
  const Subject subject = kind_of(run).subject;
  if (subject == Subject::no_one_config || subject == Subject::another_tools_work) return std::nullopt;
  return subject_id_of(run);
}

RunList latest_pool(const RunList& runs, std::string_view family) {
  RunList pool;
  const Run* leader = nullptr;
  for (const Run* run : runs) {
    if (family_of(*run) != family || !counts_for_headlines(*run)) continue;
    pool.push_back(run);
    if (leader == nullptr || run->departures.empty() || !leader->departures.empty()) leader = run;
  }
  std::erase_if(
      pool, [&](const Run* run) { return run != leader && (!pool_key(*run) || pool_key(*run) != pool_key(*leader)); });
  return pool;
}

std::optional<Reading> pooled_reading(const RunList& chat, std::string_view pass, const PassFigure& figure) {
  return reading_of(values_in_pass(chat, pass, figure));
}

EntryList leaders(const EntryList& entries, const Measure& measure) {
  EntryList known = entries;
  std::erase_if(known, [&](const Entry* entry) { return !entry->figure(measure.key); });
  const auto is_non_standard = [&](const Entry* entry) {
    return !measure.key.ends_with("_score") && !entry->speed_runs.empty() &&
           !entry->speed_runs.back()->departures.empty();
  };
  if (!std::ranges::all_of(known, is_non_standard)) std::erase_if(known, is_non_standard);
  std::ranges::stable_sort(
      known, {}, [&](const Entry* entry) { return *entry->figure(measure.key) * (measure.higher_is_better ? -1 : 1); });
  return known;
}

std::vector<Entry> entries_of(const std::vector<Run>& runs) {
  std::map<std::string, Entry> by_id;
  std::map<std::string_view, Entry*> of_run;
  Scoreboard board;
  for (const Run& run : runs) {
    board.add(run);
    const MaybeText id = entry_id_of(run);
    if (!id) continue;
    Entry& entry = by_id[*id];
    entry.id = *id;
    entry.runs.push_back(&run);
    of_run[run.id] = &entry;
  }
  std::map<std::pair<MaybeText, std::string>, int> namesakes;
  for (auto& [id, entry] : by_id) {
    describe_entry(entry);
    ++namesakes[{entry.machine, entry.name}];
  }
  for (Scorecard& card : board.cards()) {
    Entry& entry = *of_run.at(card.benchmarks.begin()->second.run);
    // Each run against a URL has a card of its own, and the entry keeps the best of them.
    if (!entry.scores || entry.scores->merit() < card.merit()) add_scores(entry, std::move(card));
  }
  std::vector<Entry> entries;
  for (auto& [id, entry] : by_id) {
    if (namesakes[{entry.machine, entry.name}] > 1)
      entry.name += fmt::format(" ({})", entry.config_hash.value_or(id).substr(0, 6));
    entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
    return std::tuple(!entry.machine, entry.machine, -entry.figure("decode_tok_s").value_or(0));
  });
  return entries;
}

}  // namespace tokdyno
