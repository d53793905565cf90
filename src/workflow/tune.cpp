#include "workflow/tune.hpp"

#include <algorithm>

#include "analysis/request.hpp"
#include "analysis/trials.hpp"
#include "base/console.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "engine/kinds.hpp"
#include "formats/rows.hpp"
#include "measure/ab.hpp"
#include "measure/conversation.hpp"
#include "workflow/search_space.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kPromptsInATrial = 3;
constexpr std::int64_t kTrialTokens = 64;
constexpr double kHopeless = 0.75;  // of the best so far, after one prompt
constexpr double kFinalist = 0.93;
constexpr std::size_t kMostFinalists = 3;
constexpr int kFinalRounds = 3;
constexpr double kShareForSearch = 0.7;
constexpr std::size_t kOpening = 6;  // bytes of an answer

struct OutOfTime {};

struct SavedTrial {
  TuneTrial trial;
  Strings answers;
  bool degenerate = false;
};
BOOST_DESCRIBE_STRUCT(SavedTrial, (), (trial, answers, degenerate))

// Rounding can turn a greedy answer at any word, but hardly at the first word of every answer.
bool is_damaged(const SavedTrial& tried, const SavedTrial& reference) {
  std::size_t strays = 0;
  for (std::size_t i = 0; i < std::min(tried.answers.size(), reference.answers.size()); ++i)
    strays += tried.answers[i].substr(0, kOpening) != reference.answers[i].substr(0, kOpening) ? 1 : 0;
  return strays == kPromptsInATrial || (strays > 0 && tried.degenerate && !reference.degenerate);
}

class Search {
 public:
  Search(Guard& guard, Config config, const TuneOptions& options, const Path& journal)
      : guard_(guard),
        config_(std::move(config)),
        pinned_(config_target(config_).config->settings),
        options_(options),
        log_(journal),
        deadline_(now() + from_seconds(options.seconds * (options.confirm ? kShareForSearch : 1))) {
    for_each_json_row(read_file(journal, 64 * kMiB), journal,
                      [&](const json::value& line) { keep(decode<SavedTrial>(line)); });
    if (!trials.empty())
      say(fmt::format("Resuming after {}. --fresh starts again.", counted(std::ssize(trials), "trial")));
  }

  std::deque<TuneTrial> trials;
  std::optional<Run> example;  // of the engine and the machine

  // One setting at a time from the best so far, and once more if that moved, since settings bear on each other.
  void climb(const std::vector<Dimension>& space) {
    visit({}, 1);
    for (int pass = 0; pass < 2; ++pass) {
      for (const Dimension& choices : space) {
        const json::object base = best();
        for (const json::object& choice : choices) visit(changed(base, choice), 1);
      }
    }
    std::vector<TuneRow> finalists = rank_trials(trials);
    const double bar = kFinalist * finalists.front().value.value_or(0);
    std::erase_if(finalists,
                  [&](const TuneRow& row) { return row.outcome != TrialOutcome::measured || row.value < bar; });
    finalists.resize(std::min(finalists.size(), kMostFinalists));
    for (int round = 2; round <= kFinalRounds && finalists.size() > 1; ++round) {
      std::ranges::reverse(finalists);
      for (const TuneRow& row : finalists) visit(row.settings, round);
    }
  }

  // As often as a finalist.
  void grid(const std::vector<Dimension>& space) {
    std::vector<json::object> points(1);
    for (const Dimension& choices : space) {
      if (points.size() * choices.size() > 10'000) refuse("--grid would try over 10,000 combinations");
      std::vector<json::object> longer;
      for (const json::object& point : points) {
        for (const json::object& choice : choices) longer.push_back(changed(point, choice));
      }
      points = std::move(longer);
    }
    visit({}, 1);
    for (int round = 1; round <= kFinalRounds; ++round, std::ranges::reverse(points)) {
      for (const json::object& point : points) visit(point, round);
    }
  }

 private:
  [[nodiscard]] json::object changed(json::object settings, const json::object& choice) const {
    for (const auto& [key, value] : choice) merge(settings, {{key, at(pinned_, key) == value ? json::value() : value}});
    return settings;
  }

  [[nodiscard]] json::object best() const {
    const TuneRow first = rank_trials(trials).front();
    return first.outcome == TrialOutcome::measured ? first.settings : json::object();
  }

  void keep(SavedTrial saved) {
    trials.push_back(saved.trial);
    if (!reference_ && saved.trial.outcome == TrialOutcome::measured) reference_ = std::move(saved);
  }

  // A quantised V cache needs flash attention.
  [[nodiscard]] bool can_work(const json::object& settings) const {
    json::object all = pinned_;
    merge(all, settings);
    return at(all, "flash_attention") != false ||
           !(contains(text_at(all, "kv_type_v"), "q") || contains(text_at(all, "kv_type"), "q"));
  }

  // Makes a trial unless these settings have had that many, or have failed.
  void visit(const json::object& settings, int times) {
    if (!settings.empty() && !can_work(settings)) return;
    const std::string name = describe_changes(settings);
    const std::vector<TuneRow> rows = rank_trials(trials);
    const auto known = std::ranges::find(rows, name, &TuneRow::name);
    if (known != rows.end() && (known->trials >= times || known->outcome != TrialOutcome::measured)) return;
    if (now() > deadline_ && !trials.empty()) throw OutOfTime();
    SavedTrial saved;
    saved.trial.settings = settings;
    try {
      measure(saved, rows.empty() || options_.grid || times > 1 ? std::nullopt : rows.front().value);
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw_if_interrupted();
      // The engine's own words may hold paths, so they are said and not stored.
      say(fmt::format("{}: {}", name, error.what()));
      saved.trial.outcome = contains(error.what(), "ran out of memory") || contains(error.what(), "want of memory")
                                ? TrialOutcome::out_of_memory
                                : TrialOutcome::failed;
    }
    say(fmt::format("{}: {}", name,
                    saved.trial.outcome == TrialOutcome::measured
                        ? fmt::format("{:.4g}", saved.trial.value.value_or(0))
                        : replace_all(std::string(name_of(saved.trial.outcome)), "_", " ")) +
        (saved.trial.note.empty() ? "" : " (" + saved.trial.note + ")"));
    log_.add(dump(encode(saved)));
    keep(std::move(saved));
  }

  [[nodiscard]] Figure speed_of(const Request& request) const {
    return options_.goal == "prompt_tok_s" ? divide(request.server.prompt_tokens, divide(ttft_ms(request), 1000))
                                           : divide(1000, tpot_ms(request));
  }

  void measure(SavedTrial& saved, const Figure& to_beat) {
    TuneTrial& trial = saved.trial;
    const Target target = config_target(with_settings(config_, trial.settings));
    Recording recording(guard_, target, "chat");
    recording.quiet = true;
    Conversation talk(recording, recording.serve());
    guard_.keeps_warm = talk.pace.quiet = true;
    talk.wake({});
    Values speeds;
    for (std::size_t number = 0; number < kPromptsInATrial && trial.outcome == TrialOutcome::measured; ++number) {
      const Request& request = talk.send(talk.cold({.messages = numbered_prompt(number, options_.prompt_tokens),
                                                    .max_tokens = guard_.options.max_tokens.value_or(kTrialTokens),
                                                    .sampling = Sampling{.plain = true}}),
                                         {.row = "default"});
      saved.answers.push_back(talk.last_answer.thinking + talk.last_answer.text);
      saved.degenerate |= request.degenerate;
      if (const Figure speed = speed_of(request)) speeds.push_back(*speed);
      if (to_beat && options_.goal != "tokens_per_joule" && mean_of(speeds) < kHopeless * *to_beat)
        trial.outcome = TrialOutcome::dropped;
    }
    recording.conclude();
    const Run& run = example.emplace(recording.run);
    trial.value = options_.goal == "prompt_tok_s" ? mean_of(speeds) : number_at(run.results.front(), options_.goal);
    const auto failed = std::ranges::find(run.checks, Verdict::fail, &Check::result);
    if (reference_ && is_damaged(saved, *reference_)) {
      trial.outcome = TrialOutcome::damaged;
    } else if (failed != run.checks.end() || !trial.value || run.throttled == true) {
      trial.outcome = TrialOutcome::failed;
      trial.note = failed != run.checks.end() ? "failed its check " + failed->name
                   : !trial.value             ? "the goal could not be measured"
                                              : "throttled";
    }
  }

  Guard& guard_;
  Config config_;
  json::object pinned_;
  const TuneOptions& options_;
  LineLog log_;
  Nanos deadline_;
  std::optional<SavedTrial> reference_;
};

json::object confirm_winner(Guard& guard, const Config& start, Config winner, const TuneOptions& options,
                            double seconds) {
  winner.name = options.out.stem();
  const Outcome duel = measure_ab(guard, config_target(start), config_target(std::move(winner)),
                                  {.seconds = seconds,
                                   .stop_by = options.goal == "prompt_tok_s" ? options.goal : "decode_tok_s",
                                   .prompt_tokens = options.prompt_tokens});
  throw_if_interrupted();
  for (const json::value& row : duel.run.status == Status::valid ? duel.run.results : json::array()) {
    if (text_at(row, "name") == options.goal)
      return {{"run", duel.run.id}, {"verdict", at(row, "verdict")}, {"ratio", at(row, "ratio")}};
  }
  return {};
}

void write_tuned(const Path& start, const json::object& settings, const Path& out) {
  std::string text =
      toml_line("extends", encode(fs::proximate(start, fs::absolute(out).parent_path()).string())) + "\n[settings]\n";
  for (const auto& [key, value] : settings) text += toml_line(key, value);
  write_atomically(out, text);
  say("Wrote " + out.string());
}

}  // namespace

Outcome tune(Guard& guard, const Path& file, TuneOptions options) {
  const Nanos deadline = now() + from_seconds(options.seconds);
  json::object required;
  if (options.context) required["context"] = *options.context;
  if (options.goal == "prompt_tok_s" && !options.prompt_tokens) options.prompt_tokens = 2048;
  const Config config = with_settings(read_config(file, guard.user), required);
  const std::vector<Dimension> space = search_space(config, options.lists, options.goal);
  if (options.goal == "tokens_per_joule" && (guard.sensors().all.empty() || !guard.sensors().all.front()->gpu))
    refuse("--for efficiency needs a GPU whose power can be read. `tokdyno doctor` says what is missing.");
  const Target start = config_target(config);
  const json::object about{{"goal", options.goal},
                           {"space", encode(space)},
                           {"required", required},
                           {"prompt_tokens", encode(options.prompt_tokens)},
                           {"grid", options.grid}};
  const auto program =
      find_program(config.binary.empty() ? engine_kind(start.config->engine).launcher->program : config.binary);
  if (!program)
    refuse("cannot find the program of {}. Install it and put it on PATH, or give its path as 'binary'.", config.name);
  const Path journal =
      guard.lab.work_folder() /
      ("tune-" +
       short_hash(dump(json::array{start.lock.hash, about, encode(guard.options.max_tokens), file_sha256(*program)})));
  if (options.fresh) fs::remove(journal);

  Search search(guard, config, options, journal);
  Recording recording(guard, start, "tune");
  recording.samples_sensors = false;
  recording.watch_only(true);
  Run& run = recording.run;
  run.protocol = "tune/1";
  run.settings = about;
  run.config_hash = start.lock.hash;
  run.launch = Launch{.config = config.name, .settings = start.config->settings};
  run.server.engine = start.config->engine;
  Outcome outcome = recording.finish(
      [&] {
        try {
          options.grid ? search.grid(space) : search.climb(space);
        } catch (const OutOfTime&) {
          run.settings["out_of_time"] = true;
        }
        const std::vector<TuneRow> rows = rank_trials(search.trials);
        const TuneRow& winner = rows.front();
        if (winner.outcome != TrialOutcome::measured || winner.settings.empty()) return;
        const bool start_runs = std::ranges::find(rows, "start", &TuneRow::name)->outcome == TrialOutcome::measured;
        if (options.confirm && start_runs && now() < deadline)
          run.settings["confirmation"] = confirm_winner(guard, config, with_settings(config, winner.settings), options,
                                                        to_seconds(deadline - now()));
        merge(required, winner.settings);
        if (text_at(run.settings, "confirmation.verdict") != "a") write_tuned(file, required, options.out);
      },
      [&] {
        recording.raw.trials = search.trials;
        run.server.model = Path(config.model).filename();
        if (search.example) run.server = search.example->server;
      });
  if (outcome.run.status != Status::interrupted && !outcome.run.settings.contains("out_of_time") && !outcome.unsaved)
    fs::remove(journal);
  return outcome;
}

}  // namespace tokdyno
