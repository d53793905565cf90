#include "analysis/entries.hpp"

#include <algorithm>

#include "analysis/compare.hpp"
#include "analysis/derive.hpp"
#include "base/hash.hpp"
#include "base/pattern.hpp"

namespace tokdyno {
namespace {

Figure in_gib(const Count& bytes) { return divide(bytes, kGiB); }

Values row_values(const RunList& pool, std::string_view row, const std::string& path) {
  return collect(pool, [&](const Run* run) {
    const auto* found =
        std::ranges::find_if(run->results, [&](const json::value& item) { return text_at(item, "name") == row; });
    return found != run->results.end() ? number_at(*found, path) : std::nullopt;
  });
}

void add_speeds(Entry& entry) {
  const auto put = [&](const char* key, const std::optional<Reading>& reading) {
    if (reading) entry.figures[key] = *reading;
  };
  const auto across_requests = [&](const char* row, const char* path, const std::string& spread) {
    auto reading = pooled_reading(entry.chat, row, path);
    const Values least = row_values(entry.chat, row, spread + ".min");
    const Values most = row_values(entry.chat, row, spread + ".max");
    if (!reading || least.empty() || most.empty()) return reading;
    const double low = std::ranges::min(least);
    const double high = std::ranges::max(most);
    return std::optional(spread == "tpot_ms" ? Reading{reading->value, divide(1000, high), divide(1000, low)}
                                             : Reading{reading->value, low, high});
  };
  put("decode_tok_s", across_requests("default", "decode_tok_s", "tpot_ms"));
  put("greedy_tok_s", across_requests("greedy", "decode_tok_s", "tpot_ms"));
  put("ttft_ms", across_requests("default", "ttft_ms.median", "ttft_ms"));
  for (const char* key : {"prompt_tok_s", "accepted_per_step", "power_w", "tokens_per_joule"})
    put(key, pooled_reading(entry.chat, "default", key));
  put("pp512_tok_s", pooled_reading(latest_pool(entry.runs, "depth-server"), "pp512", "tok_s"));

  const Values vram = collect(entry.chat, [](const Run* run) {
    return run->telemetry ? in_gib(run->telemetry->peak_vram_bytes) : std::nullopt;
  });
  if (!vram.empty()) put("vram_gib", Reading{std::ranges::max(vram)});
  const ServerInfo& server = entry.described_by().server;
  if (server.model_bytes) put("model_gib", Reading{*in_gib(server.model_bytes)});
  if (server.context) put("context", Reading{static_cast<double>(*server.context)});
}

void complete(Entry& entry) {
  entry.chat = latest_pool(entry.runs, "chat");
  for (const char* family : {"depth-llama-bench", "depth-server"}) {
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
  if (!entry.chat.empty()) entry.tags = run.tags;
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

const Measure& measure_named(std::string_view key) { return *std::ranges::find(kMeasures, key, &Measure::key); }

Figure Entry::figure(std::string_view key) const {
  const auto found = figures.find(key);
  return found != figures.end() ? Figure(found->second.value) : std::nullopt;
}

const Run& Entry::described_by() const {
  if (!chat.empty()) return *chat.back();
  const auto served = std::find_if(runs.rbegin(), runs.rend(), [](const Run* run) {
    return family_of(*run) != "depth-llama-bench" && run->kind != "quality" && run->kind != "tune";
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
  if (run.kind == "import" || run.kind == "ab" || run.kind == "rig") return std::nullopt;
  // A launch command that serves several models has one hash for them all.
  std::string what = run.config_hash ? *run.config_hash + std::string(text_at(run.settings, "model_sha256"))
                                     : dump(json::array{run.server.model, run.server.engine, encode(run.engine_build)});
  if (!run.config_hash && run.launch) what += run.launch->config;
  return short_hash(what + run.machine.value_or(""));
}

std::string base_model_of(const Run& run) {
  static const Pattern packing(R"((?i)^.*/|(-\d{5}-of-\d{5})?\.gguf$|:latest$)");
  static const Pattern quantisation(R"((?i)[-._](UD-)?(I?Q\d\w*|MXFP4\w*|B?F16|F32|FP8|AWQ|GPTQ)(?=$|[-.]))");
  const std::string name = quantisation.replace(packing.replace(run.server.model, ""), "");
  return name.empty() ? title_of(run) : name;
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

std::optional<Reading> pooled_reading(const RunList& pool, std::string_view row, const std::string& path) {
  const auto spread = spread_of(row_values(pool, row, path));
  if (!spread) return std::nullopt;
  return spread->min < spread->max ? Reading{spread->mean, spread->min, spread->max} : Reading{spread->mean};
}

EntryList leaders(const EntryList& entries, const Measure& measure) {
  EntryList known = entries;
  std::erase_if(known, [&](const Entry* entry) { return !entry->figure(measure.key); });
  const auto is_odd = [&](const Entry* entry) {
    return !measure.key.ends_with("_score") && !entry->chat.back()->departures.empty();
  };
  if (!std::ranges::all_of(known, is_odd)) std::erase_if(known, is_odd);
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
    if (id) (of_run[run.id] = &by_id.try_emplace(*id, Entry{*id}).first->second)->runs.push_back(&run);
  }
  std::map<std::pair<MaybeText, std::string>, int> namesakes;
  for (auto& [id, entry] : by_id) {
    complete(entry);
    ++namesakes[{entry.machine, entry.name}];
  }
  for (Scorecard& card : board.cards()) {
    Entry& entry = *of_run.at(card.benchmarks.begin()->second.run);
    // A URL's runs each have a card.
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
