#include "workflow/tune.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "engine/kinds.hpp"
#include "measure/ab.hpp"
#include "workflow/config_text.hpp"
#include "workflow/search.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kProvisional =
    "# From an unfinished search. The same tune command goes on, and replaces this file.\n";

json::object confirm_winner(Guard& guard, const Config& start, Config winner, const TuneOptions& options,
                            double seconds) {
  winner.name = options.out.stem();
  Outcome duel;
  try {
    duel = measure_ab(guard, config_target(start), config_target(std::move(winner)),
                      {.seconds = seconds,
                       .stop_by = options.goal == "prompt_tok_s" ? options.goal : "decode_tok_s",
                       .prompt_tokens = options.prompt_tokens});
  } catch (const Failure& error) {
    say(error.what());
    return {{"verdict", "failed"}};
  }
  throw_if_interrupted();
  if (at(duel.run.settings, "failed_side") == "b") return {{"run", duel.run.id}, {"verdict", "failed"}};
  if (duel.run.status != Status::valid) return {{"run", duel.run.id}, {"verdict", "invalid"}};
  for (const json::value& row : duel.run.results) {
    if (text_at(row, "name") == options.goal)
      return {{"run", duel.run.id}, {"verdict", at(row, "verdict")}, {"ratio", at(row, "ratio")}};
  }
  return {{"run", duel.run.id}, {"verdict", "invalid"}};  // it did not measure the goal
}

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

}  // namespace

bool is_provisional(const Path& config) { return read_if_present(config).value_or("").starts_with(kProvisional); }

Outcome tune(Guard& guard, const Path& file, TuneOptions options) {
  json::object required;
  if (options.context) required["context"] = *options.context;
  if (options.goal == "prompt_tok_s" && !options.prompt_tokens) options.prompt_tokens = 2048;
  const Config config = with_settings(read_config(file, guard.user), required);
  const std::vector<Dimension> space = search_space(config, options.lists, options.goal);
  if (options.goal == "tokens_per_joule" && !guard.sensors().has_gpu())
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

  guard.claim_for(*start.config);
  const Nanos deadline = now() + from_seconds(options.seconds);
  // No trial begins after the deadline. One that is under way gets this long to end.
  const Nanos cut_off = deadline + std::max(2 * kSecond, from_seconds(options.seconds / 50));
  Searched search;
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
        if (!finishes_by(cut_off, [&] { search_settings(guard, config, space, options, journal, search); }))
          search.out_of_time = true;
        if (search.out_of_time) run.settings["out_of_time"] = true;
        const std::vector<TuneRow> rows = rank_trials(search.trials);
        if (rows.empty()) return;
        const TuneRow& winner = rows.front();
        if (is_provisional(options.out)) fs::remove(options.out);
        if (winner.outcome != TrialOutcome::measured || (winner.settings.empty() && required.empty())) return;
        const bool start_runs = std::ranges::find(rows, "start", &TuneRow::name)->outcome == TrialOutcome::measured;
        const auto confirm = [&] {
          run.settings["confirmation"] = confirm_winner(guard, config, with_settings(config, winner.settings), options,
                                                        to_seconds(deadline - now()));
        };
        const bool needs_confirming = options.confirm && !winner.settings.empty() && start_runs;
        if (needs_confirming && (now() >= deadline || !finishes_by(cut_off, confirm))) {
          search.out_of_time = true;
          run.settings["out_of_time"] = true;
        }
        merge(required, winner.settings);
        const std::string_view verdict = text_at(run.settings, "confirmation.verdict");
        if (verdict != "a" && verdict != "failed" && verdict != "invalid")
          write_tuned(file, required, options.out, !search.out_of_time);
      },
      [&] {
        recording.raw.trials = search.trials;
        run.server.model = Path(config.model).filename();
        if (search.example) run.server = search.example->server;
      });
  const bool unfinished = outcome.run.interrupted_by || outcome.run.abandoned_for || search.out_of_time ||
                          at(outcome.run.settings, "confirmation.verdict") == "invalid";
  if (!unfinished && !outcome.unsaved) fs::remove(journal);
  return outcome;
}

}  // namespace tokdyno
