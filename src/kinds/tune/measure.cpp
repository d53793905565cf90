#include "kinds/tune/measure.hpp"

#include "base/hash.hpp"
#include "kinds/ab/measure.hpp"
#include "kinds/tune/kind.hpp"
#include "kinds/tune/results.hpp"
#include "kinds/tune/search.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "record/config_text.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kProvisional =
    "# From an unfinished search. The same tune command goes on, and replaces this file.\n";

void write_tuned(const Path& start, const json::object& settings, const Path& out, bool finished) {
  // The way to a config in another folder would show that folder's name.
  const Path relative = fs::proximate(start, fs::absolute(out).parent_path());
  const std::string parent = relative.has_parent_path() ? publishable_text(start, "extends") : relative.string();
  std::string text =
      std::string(finished ? "" : kProvisional) + toml_line("extends", encode(parent)) + "\n[settings]\n";
  for (const auto& [key, value] : settings) text += toml_line(key, publishable_setting(value, key));
  write_atomically(out, text);
  say("Wrote " + out.string());
}

// A stored confirmation has only the fields that are known.
json::object as_stored(const Confirmation& confirmation) {
  json::object stored;
  if (!confirmation.run.empty()) stored["run"] = confirmation.run;
  stored["verdict"] = confirmation.verdict;
  if (confirmation.ratio) stored["ratio"] = encode(confirmation.ratio);
  return stored;
}

// Makes one tune run: the search, then the A/B run of its winner against the start, then the new config.
class Tuner {
 public:
  // `required` are the settings that the user asked every trial to have.
  Tuner(Guard& guard, Path file, const TuneOptions& options, json::object required)
      : guard_(guard),
        file_(std::move(file)),
        options_(options),
        required_(std::move(required)),
        config_(with_settings(read_config(file_, guard.user), required_)),
        space_(search_space(config_, options.lists, options.goal)) {}

  Outcome run() {
    const Target start = config_target(config_);
    const Path journal = journal_of(start);
    if (options_.fresh) fs::remove(journal);
    guard_.claim_for(*start.config);
    const Deadline deadline(guard_.clock, from_seconds(options_.seconds));

    Recording recording(guard_, start, kTune);
    recording.samples_sensors = false;
    recording.watch_only(true);
    Run& run = recording.run;
    run.protocol = "tune/1";
    run.settings = what_is_sought();
    run.config_hash = start.lock.hash;
    run.launch = Launch{.config = config_.name, .settings = start.config->settings};
    run.server.engine = start.config->engine;

    const auto search_and_confirm = [&] {
      const auto search = [&] { search_settings(guard_, config_, space_, options_, journal, found_); };
      if (!finishes_in_time(deadline, search)) found_.out_of_time = true;
      settle_the_winner(deadline);
    };
    const auto note_what_was_found = [&] {
      if (confirmation_) run.settings["confirmation"] = as_stored(*confirmation_);
      if (found_.out_of_time) run.settings["out_of_time"] = true;
      recording.raw.trials = found_.trials;
      run.server.model = Path(config_.model).filename();
      if (found_.example) run.server = found_.example->server;
    };
    Outcome outcome = recording.finish(search_and_confirm, note_what_was_found);

    const bool must_confirm_again = confirmation_ && confirmation_->verdict == Confirmation::kNoValidResult;
    const bool is_unfinished =
        outcome.run.interrupted_by || outcome.run.abandoned_for || found_.out_of_time || must_confirm_again;
    if (!is_unfinished && !outcome.unsaved) fs::remove(journal);
    return outcome;
  }

 private:
  [[nodiscard]] json::object what_is_sought() const {
    return {{"goal", options_.goal},
            {"space", encode(space_)},
            {"required", required_},
            {"prompt_tokens", encode(options_.prompt_tokens)},
            {"grid", options_.grid}};
  }

  // The file of the trials so far. Its name stands for all that they depend on.
  [[nodiscard]] Path journal_of(const Target& start) const {
    const auto program =
        find_program(config_.binary.empty() ? launcher_of(*start.config).server_program() : config_.binary);
    if (!program)
      refuse("cannot find the program of {}. Install it and put it on PATH, or give its path as 'binary'.",
             config_.name);
    const json::array identity{start.lock.hash, what_is_sought(), encode(guard_.options.max_tokens),
                               file_sha256(*program)};
    return guard_.lab.work_folder() / ("tune-" + short_hash(dump(identity)));
  }

  // No work begins after the deadline. Work that is under way then gets a little longer to end.
  bool finishes_in_time(const Deadline& deadline, const std::function<void()>& work) const {
    const Nanos grace = std::max(2 * kSecond, from_seconds(options_.seconds / 50));
    return finishes_within(deadline.time_left() + grace, work);
  }

  void settle_the_winner(const Deadline& deadline) {
    const std::vector<TuneRow> rows = rank_trials(found_.trials);
    if (rows.empty()) return;
    if (is_provisional(options_.out)) fs::remove(options_.out);
    const TuneRow& winner = rows.front();
    const bool changes_nothing = winner.settings.empty() && required_.empty();
    if (winner.outcome != TrialOutcome::measured || changes_nothing) return;

    const bool start_works = std::ranges::find(rows, "start", &TuneRow::name)->outcome == TrialOutcome::measured;
    if (options_.confirm && !winner.settings.empty() && start_works) {
      const auto set_against_the_start = [&] { confirmation_ = confirm_winner(winner.settings, deadline); };
      if (deadline.has_passed() || !finishes_in_time(deadline, set_against_the_start)) found_.out_of_time = true;
    }
    if (confirmation_ && confirmation_->rules_out_the_winner()) return;
    json::object settings = required_;
    merge(settings, winner.settings);
    write_tuned(file_, settings, options_.out, !found_.out_of_time);
  }

  Confirmation confirm_winner(const json::object& settings, const Deadline& deadline) {
    Config winner = with_settings(config_, settings);
    winner.name = options_.out.stem();
    const AbOptions ab{.seconds = to_seconds(deadline.time_left()),
                       .stop_by = options_.goal == "prompt_tok_s" ? options_.goal : "decode_tok_s",
                       .prompt_tokens = options_.prompt_tokens};
    Run run;
    try {
      run = measure_ab(guard_, config_target(config_), config_target(std::move(winner)), ab).run;
    } catch (const Failure& error) {
      say(error.what());
      return {.verdict = std::string(Confirmation::kWinnerFailed)};
    }
    throw_if_interrupted();
    if (decode<AbSettings>(run.settings).failed_side == kSideB)
      return {run.id, std::string(Confirmation::kWinnerFailed)};
    const AbRow* goal = find_metric(run, options_.goal);
    if (run.status != Status::valid || goal == nullptr) return {run.id, std::string(Confirmation::kNoValidResult)};
    return {run.id, goal->verdict, goal->ratio};
  }

  Guard& guard_;
  const Path file_;
  const TuneOptions& options_;
  const json::object required_;
  const Config config_;
  const std::vector<Dimension> space_;
  Searched found_;
  std::optional<Confirmation> confirmation_;
};

}  // namespace

bool is_provisional(const Path& config) { return read_if_present(config).value_or("").starts_with(kProvisional); }

Outcome tune(Guard& guard, const Path& file, TuneOptions options) {
  json::object required;
  if (options.context) required["context"] = *options.context;
  if (options.goal == "prompt_tok_s" && !options.prompt_tokens) options.prompt_tokens = 2048;
  Tuner tuner(guard, file, options, std::move(required));
  if (options.goal == "tokens_per_joule" && !guard.sensors().has_gpu())
    refuse("--for efficiency needs a GPU whose power can be read. `tokdyno doctor` says what is missing.");
  return tuner.run();
}

}  // namespace tokdyno
