#include "kinds/eval/metered_engine.hpp"

#include "base/hash.hpp"
#include "base/scope_exit.hpp"
#include "engine/server_change.hpp"
#include "kinds/chat/measure.hpp"
#include "kinds/eval/kind.hpp"
#include "kinds/eval/saved_work.hpp"
#include "measure/conversation.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr std::array<std::string_view, 3> kSpeedSources{"chat", kBenchLadder, kServedLadder};  // the best last

bool same_config(const Run& a, const Run& b) {
  return a.config_hash == b.config_hash && same_build(a, b) && a.machine == b.machine &&
         (a.config_hash ? served_model_hash(a) == served_model_hash(b) : a.server.model == b.server.model);
}

json::array what_is_served(const ServerInfo& server) {
  return {server.model,           encode(server.version), encode(server.digest),
          encode(server.context), encode(server.slots),   server.sampling};
}

std::optional<Speeds> published_speeds(const Lab& lab, const Run& identity) {
  std::optional<Speeds> best;
  std::pair<bool, std::ptrdiff_t> best_merit;
  lab.for_each_run([&](Run&& run) {
    if (!same_config(run, identity) || run.throttled == true) return;
    const auto speeds = speeds_of(run);
    // A ladder that starts deep says nothing of a short prompt.
    if (!speeds || speeds->generation.front().depth > 0 || run.settings.contains("extra_body")) return;
    const std::pair merit(run.departures.empty(),
                          std::ranges::find(kSpeedSources, speeds->source) - kSpeedSources.begin());
    if (best && merit < best_merit) return;
    best = speeds;
    best_merit = merit;
  });
  return best;
}

Speeds speeds_of_named(const Run& run) {
  if (auto speeds = speeds_of(run)) return std::move(*speeds);
  refuse(
      "--speed-run takes a valid depth or chat run with a prompt and a generation speed, and {} is not one: it is {} "
      "and {}",
      run.id, run.kind, name_of(run.status));
}

}  // namespace

Room room_for_eval(const MeteringOptions& options) { return {.context = options.context.value_or(32768)}; }

MeteredEngine::MeteredEngine(Guard& guard, const Target& target, const MeteringOptions& options,
                             const std::vector<BenchmarkPlan>& plans)
    : guard_(guard), target_(target), options_(options) {
  std::optional<Run> named;
  if (!options.speed_run.empty()) {
    named = guard.lab.read(guard.lab.require(options.speed_run));
    speeds_of_named(*named);  // a run that has no speeds is refused before the engine starts
  }
  start_engine();
  const ServerInfo& server = identity_.server;
  settings.context = server.context;
  if (options.context && (!server.context || options.context < server.context)) settings.context = options.context;
  settings.max_tokens = options.max_tokens;
  std::optional<Speeds> chosen = find_work(plans, named ? named->id : "");
  if (!chosen) chosen = named ? speeds_of_named(*named) : choose_speeds();
  // The speeds go through their text, so that they are the same, to the digit, as those that will be stored.
  const std::string speeds = dump(encode(*chosen));
  settings.speeds = decode<Speeds>(parse_json(speeds, "the speeds"));
  for (const Path& folder : folders_) write_atomically(folder / "speeds.json", speeds);

  if (named && !same_config(*named, identity_))
    departures.emplace_back("the speeds of another config, engine build or machine");
  if (server.context && settings.context != server.context)
    departures.push_back(fmt::format("a context of {} tokens", *settings.context));
  if (options.max_tokens) departures.push_back("answers of up to " + counted(*options.max_tokens, "token"));
  if (!guard.options.extra_body.empty()) {
    departures.emplace_back("extra request fields");
    recording_->run.settings["extra_body"] = guard.options.extra_body;
  }
  size_cache_budget();
  const auto require_same_model = [this](const Answer& answer) {
    if (!recording_->note_answering_model(answer.model)) throw Abandoned("In mid-run, another model answered.");
  };
  metering_.emplace(Metering{*engine_, settings, *cache_budget_, guard.options.extra_body, require_same_model});
}

void MeteredEngine::start_engine() {
  recording_.emplace(guard_, target_, kEval);
  recording_->samples_sensors = false;
  recording_->run.protocol = "eval/1";
  engine_ = &recording_->serve();
  Conversation talk(*recording_, *engine_);
  talk.thinking = Thinking::as_served;
  talk.wake({});
  show_progress("");
  identity_ = recording_->identity();
  // A mismatch would make the run invalid, so it is refused before the tasks take hours.
  if (identity_.launch && !identity_.launch->mismatches.empty())
    refuse("the engine does not run as configured: {}. Change the config to what it can do.",
           join(identity_.launch->mismatches, "; "));
}

Path MeteredEngine::claim_work_folder(const std::string& conditions, const BenchmarkPlan& plan) {
  const Path evals = guard_.lab.work_folder() / "evals";
  // The published record may show two models, or two builds, alike.
  const std::string exactly = dump(json::array{engine_->info.model, encode(engine_->info.version),
                                               engine_->info.digest ? nullptr : encode(engine_->info.model_bytes),
                                               encode(identity_.engine_build), target_.lock.hash});
  Path folder = evals / short_hash(conditions + dump(encode(plan)) + exactly);
  const Path lock = evals.string() + "-in-use/" + folder.filename().string();
  make_folder(lock);
  folder_locks_.push_back(try_lock_folder(lock));
  if (!folder_locks_.back())
    refuse("another tokdyno is doing the same work: {} on this very server. Wait for it, or stop it.", plan.name);

  // Work of the first release lies under the shorter name. Only a config's hash proves that it is this model's.
  const Path earlier = evals / short_hash(conditions + dump(encode(plan)));
  if (identity_.config_hash && is_folder(earlier) && !is_folder(folder)) fs::rename(earlier, folder);
  return folder;
}

std::optional<Speeds> MeteredEngine::find_work(const std::vector<BenchmarkPlan>& plans, const std::string& speed_run) {
  const std::string conditions =
      dump(json::array{encode(identity_.config_hash), target_.url ? target_.url->text() : "",
                       encode(build_version(identity_)), encode(identity_.machine), what_is_served(identity_.server),
                       encode(settings), speed_run, options_.tool_mode, guard_.options.extra_body});
  std::optional<Speeds> kept;
  for (const BenchmarkPlan& plan : plans) {
    const Path& folder = folders_.emplace_back(claim_work_folder(conditions, plan));
    const bool resuming = SavedWork::holds_answers(folder) && !options_.fresh;
    if (!resuming) fs::remove_all(folder);
    make_folder(folder);
    fs::permissions(folder, fs::perms::owner_all);
    if (!resuming) continue;
    const auto speeds = decode<Speeds>(parse_json(read_file(folder / "speeds.json", kMiB), "the saved speeds"));
    if (kept && kept->run != speeds.run)
      refuse(
          "the unfinished work of {0} has other speeds than that of another benchmark here. Finish it alone, with "
          "--benchmark {0}, or start again with --fresh.",
          plan.name);
    kept = speeds;
  }
  return kept;
}

Speeds MeteredEngine::choose_speeds() {
  if (identity_.config_hash) {
    if (auto published = published_speeds(guard_.lab, identity_)) return std::move(*published);
  }
  say(target_.url
          ? "Measuring the speeds that buy the allowances. --speed-run ID takes those of an earlier run."
          : "This config has no valid, unthrottled speed run on this engine build and machine. Measuring first.");
  recording_.reset();
  Speeds speeds = measure_speeds();
  start_engine();
  return speeds;
}

Speeds MeteredEngine::measure_speeds() {
  // These runs are no part of a batch, which would take them for its own.
  const MaybeText batch = std::exchange(guard_.batch, std::nullopt);
  const ScopeExit restore([&] { guard_.batch = batch; });
  std::string cause;
  for (const bool ladder : {true, false}) {
    try {
      const Outcome outcome =
          ladder ? measure_served_ladder(guard_, target_, options_.ladder) : measure_chat(guard_, target_, {});
      throw_if_interrupted();
      if (outcome.unsaved) throw WriteFailure("the speed run could not be saved: " + *outcome.unsaved);
      if (auto speeds = speeds_of(outcome.run)) return std::move(*speeds);
      const Check* failed = first_failure(outcome.whole);
      cause = fmt::format("Run {} gave no speeds. {}", outcome.run.id, failed != nullptr ? failed->detail : "");
    } catch (const WriteFailure&) {
      throw;
    } catch (const BadInput& error) {
      if (!ladder) throw;
      cause = error.what();
    }
    if (ladder) say(cause + " Trying the chat benchmark.");
  }
  fail("there are no speeds to buy an allowance with. {}", cause);
}

void MeteredEngine::size_cache_budget() {
  const ServerInfo& server = identity_.server;
  const json::value launched = identity_.launch ? identity_.launch->settings : json::object();
  const Count server_slots = server.slots ? server.slots : integer_at(launched, "slots");
  constexpr std::int64_t kMostSlotsIfUnknown = 64;
  const std::int64_t most_slots = std::max<std::int64_t>(1, server_slots.value_or(kMostSlotsIfUnknown));
  slots_ = std::clamp<std::int64_t>(options_.parallel.value_or(server_slots.value_or(1)), 1, most_slots);
  // An engine whose slots may share one cache does not say whether they do, so only a config's total is trusted.
  Count cache = server.context ? server.context : settings.context;
  if (server.slots_may_share_context) {
    cache = std::max(cache, integer_at(launched, "context"));
  } else if (cache && server_slots) {
    *cache *= *server_slots;
  }
  cache_budget_.emplace(cache);
}

void MeteredEngine::recover() {
  const std::lock_guard lock(recovery_);
  guard_.clock.wait(300 * kMillisecond);  // a dying engine's socket closes before it can be reaped
  const Nanos patience = std::min(guard_.options.timeout, 60 * kSecond);
  const Deadline deadline(guard_.clock, patience);
  while (true) {
    recording_->revive_engine();
    const std::vector<ServedModel> models = engine_->models();
    if (std::ranges::any_of(models,
                            [&](const ServedModel& model) { return engine_->knows(model, engine_->info.model); })) {
      if (const MaybeText change = find_server_change(*engine_))
        throw Abandoned(fmt::format("In mid-run, {}.", *change));
      return;
    }
    if (!models.empty()) throw Abandoned("In mid-run, the server stopped serving the model.");
    // Some servers list no models at all.
    if (const HttpReply reply = engine_->endpoint().send(engine_->endpoint().models_path());
        reply.fault == NetFault::none && reply.status < 500)
      return;
    if (deadline.has_passed())
      throw Abandoned(fmt::format("In mid-run, the server was gone for {}.", format_duration(to_seconds(patience))));
    guard_.clock.wait(500 * kMillisecond);
  }
}

}  // namespace tokdyno
