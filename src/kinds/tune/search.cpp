#include "kinds/tune/search.hpp"

#include "checks/disturbance.hpp"
#include "formats/rows.hpp"
#include "kinds/chat/kind.hpp"
#include "kinds/chat/results.hpp"
#include "kinds/tune/results.hpp"
#include "measure/conversation.hpp"
#include "measure/prompts.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kPromptsInATrial = 3;
constexpr std::int64_t kTrialTokens = 64;
// A trial is dropped once its speed is below this share of the best so far, on the same prompts.
constexpr double kShareToGoOn = 0.75;
// Settings that reach this share of the best are finalists, which are tried again.
constexpr double kShareOfAFinalist = 0.93;
constexpr std::size_t kMostFinalists = 3;
constexpr int kFinalRounds = 3;
// The search gets this share of the time where an A/B run is to confirm its winner.
constexpr double kShareForSearch = 0.7;
// Answers are compared by this many of their first bytes.
constexpr std::size_t kOpeningBytes = 6;

struct OutOfTime {};

// Other work disturbed a trial. That is no fault of the settings, so the trial is not kept.
struct MachineBusy {
  std::string cause;
};

struct SavedTrial {
  TuneTrial trial;
  Strings answers;
  Values speeds;  // of each prompt
  bool degenerate = false;
};
BOOST_DESCRIBE_STRUCT(SavedTrial, (), (trial, answers, speeds, degenerate))

// Whether the settings spoil the model's answers. Rounding can change a greedy answer at any word, but hardly at the
// first word of every answer.
bool is_damaged(const SavedTrial& tried, const SavedTrial& reference) {
  std::size_t differing = 0;
  for (std::size_t i = 0; i < std::min(tried.answers.size(), reference.answers.size()); ++i) {
    if (tried.answers[i].substr(0, kOpeningBytes) != reference.answers[i].substr(0, kOpeningBytes)) ++differing;
  }
  return differing == kPromptsInATrial || (differing > 0 && tried.degenerate && !reference.degenerate);
}

// The engine's own words may hold paths, so they are said and not stored.
void note_failure(TuneTrial& trial, const std::exception& error, bool out_of_memory) {
  throw_if_interrupted();
  say(fmt::format("{}: {}", describe_changes(trial.settings), error.what()));
  trial.outcome = out_of_memory ? TrialOutcome::out_of_memory : TrialOutcome::failed;
}

std::string describe_result(const TuneTrial& trial) {
  if (trial.outcome == TrialOutcome::measured) return fmt::format("{:.4g}", trial.value.value_or(0));
  return trial.note.empty() ? replace_all(std::string(name_of(trial.outcome)), "_", " ") : trial.note;
}

// Why a trial's figure cannot be used; null where it can.
MaybeText flaw_of(const Run& run, const Figure& value) {
  if (const Check* failed = first_failure(run)) return "failed its check " + failed->name;
  if (!value) return "the goal could not be measured";
  return run.throttled == true ? MaybeText("throttled") : std::nullopt;
}

class Search {
 public:
  Search(Guard& guard, Config config, const TuneOptions& options, const Path& journal, Searched& found)
      : found_(found),
        guard_(guard),
        config_(std::move(config)),
        pinned_(config_target(config_).config->settings),
        options_(options),
        log_(journal),
        deadline_(guard.clock, from_seconds(options.seconds * (options.confirm ? kShareForSearch : 1))) {
    for_each_json_row(read_file(journal, 64 * kMiB), journal,
                      [&](const json::value& line) { keep(decode<SavedTrial>(line)); });
    if (!found_.trials.empty())
      say(fmt::format("Resuming after {}. --fresh starts again.", counted(std::ssize(found_.trials), "trial")));
  }

  // Varies one setting at a time, starting from the best settings so far. A second pass follows, since settings bear on
  // each other. Then the finalists are tried again.
  void one_at_a_time(const std::vector<Dimension>& space) {
    try_settings({}, 1);
    for (int pass = 0; pass < 2; ++pass) {
      for (const Dimension& choices : space) {
        const json::object base = best();
        for (const json::object& choice : choices) try_settings(changed(base, choice), 1);
      }
    }
    std::vector<TuneRow> finalists = rank_trials(found_.trials);
    const double bar = kShareOfAFinalist * finalists.front().value.value_or(0);
    std::erase_if(finalists,
                  [&](const TuneRow& row) { return row.outcome != TrialOutcome::measured || row.value < bar; });
    finalists.resize(std::min(finalists.size(), kMostFinalists));
    if (finalists.size() < 2) return;
    for (int round = 2; round <= kFinalRounds; ++round) {
      std::ranges::reverse(finalists);
      for (const TuneRow& row : finalists) try_settings(row.settings, round);
    }
  }

  // Tries every combination of settings, each as often as a finalist.
  void grid(const std::vector<Dimension>& space) {
    std::vector<json::object> points = combinations_of(space);
    try_settings({}, 1);
    for (int round = 1; round <= kFinalRounds; ++round) {
      for (const json::object& point : points) try_settings(point, round);
      std::ranges::reverse(points);
    }
  }

 private:
  // A set of settings that has been tried.
  struct TriedPoint {
    std::int64_t number = 0;
    Values first_speeds;  // of each prompt in its first trial
  };

  static json::object changed(json::object settings, const json::object& choice) {
    merge(settings, choice);
    return settings;
  }

  [[nodiscard]] json::object pinned_with(const json::object& settings) const {
    Config config = with_settings(config_, settings);
    pin_config(config);
    return config.settings;
  }

  // Returns the settings without those that change nothing. A value that the start has too may still matter: without
  // it, batch_threads would follow a change of threads.
  [[nodiscard]] json::object without_needless(json::object settings) const {
    const json::object wanted = pinned_with(settings);
    for (const auto& [key, value] : json::object(settings)) {
      json::object without = settings;
      without.erase(key);
      if (at(pinned_, key) == value && pinned_with(without) == wanted) settings = std::move(without);
    }
    return settings;
  }

  [[nodiscard]] json::object best() const {
    const TuneRow first = rank_trials(found_.trials).front();
    return first.outcome == TrialOutcome::measured ? first.settings : json::object();
  }

  void keep(SavedTrial saved) {
    const std::string name = describe_changes(saved.trial.settings);
    if (!points_.contains(name)) {
      const std::int64_t number = std::ssize(points_);
      points_[name] = {number, saved.speeds};
    }
    saved.trial.point = points_.at(name).number;
    found_.trials.push_back(saved.trial);
    if (!reference_ && saved.trial.outcome == TrialOutcome::measured) reference_ = std::move(saved);
  }

  // Makes a trial unless these settings have had `times` trials already, or have failed.
  void try_settings(const json::object& given, int times) {
    const json::object settings = without_needless(given);
    const std::string name = describe_changes(settings);
    const std::vector<TuneRow> rows = rank_trials(found_.trials);
    const auto known = std::ranges::find(rows, name, &TuneRow::name);
    if (known != rows.end() && (known->trials >= times || known->outcome != TrialOutcome::measured)) return;
    if (deadline_.has_passed() && !found_.trials.empty()) throw OutOfTime();
    SavedTrial saved;
    saved.trial.settings = settings;
    if (const MaybeText reason =
            settings.empty() ? std::nullopt : why_settings_cannot_work(changed(pinned_, settings))) {
      saved.trial.outcome = TrialOutcome::skipped;
      saved.trial.note = "skipped: " + *reason;
      keep(std::move(saved));
      return;
    }
    try {
      const bool may_drop =
          !rows.empty() && rows.front().value && !options_.grid && times == 1 && options_.goal != "tokens_per_joule";
      measure(saved, may_drop ? points_.at(rows.front().name).first_speeds : Values());
    } catch (const Interrupted&) {
      throw;
    } catch (const EngineDidNotStart& error) {
      note_failure(saved.trial, error, error.fault.out_of_memory);
    } catch (const Abandoned& error) {
      note_failure(saved.trial, error, error.out_of_memory);
    } catch (const std::runtime_error& error) {
      note_failure(saved.trial, error, false);
    }
    say(fmt::format("{}: {}", name, describe_result(saved.trial)));
    log_.add(dump(encode(saved)));
    keep(std::move(saved));
  }

  [[nodiscard]] Figure speed_of(const Request& request) const {
    return options_.goal == "prompt_tok_s" ? divide(request.server.prompt_tokens, divide(ttft_ms(request), 1000))
                                           : divide(1000, tpot_ms(request));
  }

  [[nodiscard]] Figure goal_of(const ChatRow& pass, const Values& speeds) const {
    if (options_.goal == "prompt_tok_s") return mean_of(speeds);
    return options_.goal == "tokens_per_joule" ? pass.tokens_per_joule : pass.decode_tok_s;
  }

  // Makes one trial. It is dropped early if it falls far behind `to_beat`, the best settings' speed on each prompt.
  void measure(SavedTrial& saved, const Values& to_beat) {
    TuneTrial& trial = saved.trial;
    const Target target = config_target(with_settings(config_, trial.settings));
    Recording recording(guard_, target, kChat);
    recording.quiet = true;
    Conversation talk(recording, recording.serve());
    guard_.keeps_warm = true;
    talk.pace.quiet = true;
    talk.wake({});
    Values& speeds = saved.speeds;
    for (std::size_t number = 0; number < kPromptsInATrial; ++number) {
      const Ask ask{.messages = numbered_prompt(number, options_.prompt_tokens),
                    .max_tokens = guard_.options.max_tokens.value_or(kTrialTokens),
                    .sampling = Sampling{.plain = true}};
      const Request& request = talk.measure([&] { return talk.cold(ask); }, {.row = std::string(kDefaultPass)});
      if (is_disturbed(request.machine)) throw MachineBusy{describe_disturbance(lost_time(*request.machine))};
      saved.answers.push_back(talk.last_answer.thinking + talk.last_answer.text);
      saved.degenerate |= request.degenerate;
      if (const Figure speed = speed_of(request)) speeds.push_back(*speed);
      if (speeds.size() > to_beat.size()) continue;
      const Figure share = divide(mean_of(speeds), mean_of(std::span(to_beat).first(speeds.size())));
      if (!share || *share >= kShareToGoOn) continue;
      trial.outcome = TrialOutcome::dropped;
      trial.note = fmt::format("dropped at {:.0f}% of the best", 100 * *share);
      break;
    }
    recording.conclude();
    const Run& run = recording.run;
    found_.example = run;
    const ChatRow& pass = *find_pass(run, kDefaultPass);
    const Telemetry seen = run.telemetry.value_or(Telemetry());
    trial.figures = {.decode_tok_s = pass.decode_tok_s,
                     .prompt_tok_s = options_.goal == "prompt_tok_s" ? mean_of(speeds) : pass.prompt_tok_s,
                     .first_token_ms = median_of(pass.ttft_ms),
                     .vram_bytes = seen.peak_vram_bytes,
                     .ram_bytes = seen.peak_ram_bytes(),
                     .tokens_per_joule = pass.tokens_per_joule,
                     .load_s = run.launch->load_s};
    trial.value = goal_of(pass, speeds);
    // The value is rounded to the digits that are stored, so that its gain is the same when it is derived again.
    if (trial.value) trial.value = std::round(*trial.value * 1e6) / 1e6;
    if (reference_ && is_damaged(saved, *reference_)) {
      trial.outcome = TrialOutcome::damaged;
    } else if (const MaybeText flaw = flaw_of(run, trial.value)) {
      trial.outcome = TrialOutcome::failed;
      trial.note = *flaw;
    }
  }

  Searched& found_;
  Guard& guard_;
  Config config_;
  json::object pinned_;
  const TuneOptions& options_;
  LineLog log_;
  Deadline deadline_;
  std::optional<SavedTrial> reference_;
  std::map<std::string, TriedPoint> points_;  // by describe_changes() of their settings
};

}  // namespace

void search_settings(Guard& guard, const Config& config, const std::vector<Dimension>& space,
                     const TuneOptions& options, const Path& journal, Searched& found) {
  Search search(guard, config, options, journal, found);
  try {
    if (options.grid) {
      search.grid(space);
    } else {
      search.one_at_a_time(space);
    }
  } catch (const OutOfTime&) {
    found.out_of_time = true;
  } catch (const MachineBusy& busy) {
    throw Abandoned(fmt::format(
        "The machine was busy, and that slowed the engine: {}. The same command goes on from here.", busy.cause));
  }
}

}  // namespace tokdyno
