#include "measure/recording.hpp"

#include "base/hash.hpp"
#include "engine/connect.hpp"
#include "engine/server_change.hpp"
#include "formats/gguf.hpp"
#include "host/build_files.hpp"
#include "host/snapshot.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/time.hpp"
#include "record/clean_record.hpp"

namespace tokdyno {

Recording::Recording(Guard& guard, const Target& target, const RunKind& kind)
    : run(new_run(kind.name)), guard_(guard), target_(target), draft_(guard.lab) {
  if (target.config) guard.redactor.learn(*target.config);
}

void Recording::begin(bool local) {
  origin_ = now();
  const Run dated = new_run(run.kind);  // it may have waited long for its turn
  run.batch = guard_.batch;
  run.id = dated.id;
  run.started = dated.started;
  run.server.local = local;
  if (!local) return;
  refresh_power_limits(guard_.sensors());
  run.hardware = take_snapshot(guard_.sensors(), guard_.user.label);
  run.machine = machine_hash(*run.hardware);
  if (samples_sensors) sampler_.emplace(guard_.sensors(), origin_);
}

void Recording::host(LaunchPlan& plan) {
  const Config& config = *target_.config;
  note_scripts(config, plan.record);
  guard_.clear_the_way(config, plan);
  require_files_unchanged();
  plan.record.files = target_.lock.files;
  plan.record.command = plan.command.words;
  run.launch = plan.record;
  if (target_.lock.covers_model) {
    run.config_hash = target_.lock.hash;
  } else if (!quiet) {
    say(
        fmt::format("tokdyno cannot reach the weights that the container of {} loads, so this run will not pool with "
                    "others. List them under 'files' in the config.",
                    config.name));
  }
  run.server.engine = config.engine;
  run.server.model = Path(config.model).filename();
  if (config.model.ends_with(".gguf") && is_file(config.model))
    run.server.quantisation = read_gguf_header(config.model).quantisation;
  begin(true);
  plan.command.on_start = [this](int pid) { follow_engine(pid); };
}

void Recording::require_files_unchanged() const {
  const Strings changed = changed_files(target_.lock);
  if (changed.empty()) return;
  fail("{} changed after the config {} was read, so its hash is out of date. Run the command again.",
       join(changed, " and "), target_.config->name);
}

void Recording::follow_engine(int pid) {
  engine_root_ = {pid, engine_ ? engine_->model_marker : ""};
  if (sampler_) sampler_->follow_engine(engine_root_);
  if (witness_) return witness_->follow_engine(engine_root_);
  witness_.emplace(guard_.sensors(), engine_root_);
}

void Recording::launch(Endpoint& endpoint) {
  plan_ = plan_launch(*target_.config, draft_.scratch_folder());
  endpoint.url = plan_.url;
  if (!is_on_this_machine(plan_.url))
    refuse("{}: a config's server must run on this machine", target_.config->source.place("url"));
  host(plan_);
  plan_.command.on_start = nullptr;  // the server may be in a container, and no child of the command
  if (!quiet)
    say(fmt::format("Starting {} for {}.", target_.config->command.empty() ? target_.config->engine : "the server",
                    target_.config->name));
  const Nanos started = now();
  process_.emplace(plan_, endpoint, private_file("engine.log"), clock());
  run.launch->load_s = to_seconds(now() - started);
  if (plan_.prepare) plan_.prepare(endpoint, *run.launch);
}

Engine& Recording::serve(const std::string& model) {
  Endpoint endpoint{.key = options().key, .silence = options().timeout};
  std::string engine_name = options().engine;
  if (target_.config) {
    launch(endpoint);
    engine_name = target_.config->engine == kCustomEngine ? "" : target_.config->engine;
  } else {
    endpoint.url = *target_.url;
  }
  const bool here = is_on_this_machine(endpoint.url);
  // First, since another tokdyno may have this very server stopped for now.
  if (here && !target_.config) guard_.claim_machine();

  engine_ = connect_engine(endpoint, engine_name);
  const Listener listener = here ? find_listener(endpoint.url.port, server_programs()) : Listener();
  engine_->pinned = plan_.pinned;
  engine_->info.local = here && !listener.tunnel;
  const std::string asked = model.empty() ? options().model : model;
  choose_model(*engine_, asked.empty() ? plan_.model : asked);
  if (target_.config && !asked.empty()) keep_apart_from_config(plan_.model);
  if (!target_.config) begin(engine_->info.local);
  if (engine_->info.local && listener.engine_pid) follow_engine(*listener.engine_pid);
  return *engine_;
}

// The config's hash must not come to stand for a model that it does not cover.
void Recording::keep_apart_from_config(const std::string& configured) {
  const std::string& chosen = engine_->info.model;
  if (!configured.empty() && !engine_->knows({chosen}, configured)) {
    refuse("the config {} is for {}, not {}. Write a config for each model, or give a URL.", target_.config->name,
           configured, chosen);
  }
  if (!configured.empty() || engine_->models().size() == 1) return;
  run.departures.push_back("the model " + chosen);
  run.settings["model_sha256"] = sha256(chosen);
}

void Recording::refresh_server() {
  engine_->describe();
  look_for_engine();
  // Without a version a run never pools, so its files need not be told apart.
  if (engine_->info.version) note_build_files();
}

void Recording::look_for_engine() {
  if (engine_root_.pid != 0) follow_engine(engine_root_.pid);
}

void Recording::end_warm_up() {
  if (!std::exchange(warmed_up_, true) && sampler_) sampler_->sample_now();
}

void Recording::note_build_files() {
  if (!run.launch || std::exchange(build_noted_, true)) return;
  hash_build_files(engine_processes(engine_root_), is_engine_library, run.launch->build_files);
}

void Recording::note_change(const std::string& change) {
  if (std::ranges::count(run.changes, change) == 0) run.changes.push_back(change);
}

bool Recording::note_answering_model(const std::string& name) {
  const std::lock_guard lock(answering_mutex_);
  if (answering_model_.empty()) answering_model_ = name;
  if (name.empty() || name == answering_model_) return true;
  note_change("the server changed its model");
  return false;
}

void Recording::look_for_changes() {
  // After Ctrl-C there is no time to hash a file again, and the run is no result in any case.
  if (interrupted()) return;
  for (const std::string& name : changed_files(target_.lock)) note_change(fmt::format("the file {} changed", name));
  if (const MaybeText change = engine_ ? find_server_change(*engine_) : std::nullopt) {
    note_change(*change);
    server_changed_ = true;
  }
  if (!run.hardware || run.sensors.empty()) return;
  for (const std::string& change : changed_power_limits(*run.hardware, run.sensors, guard_.sensors()))
    note_change(change);
}

void Recording::require_engine_alive() {
  if (!process_) return;
  clock().wait(200 * kMillisecond);  // an engine's socket closes before its status can be had
  const auto fault = process_->fault_if_ended();
  if (!fault) return;
  say("In mid-run, " + fault->whole_text());
  throw Abandoned(fmt::format("In mid-run, {} See private/engine.log in the run's folder.", fault->summary),
                  fault->out_of_memory);
}

void Recording::revive_engine() {
  const auto fault = process_ ? process_->fault_if_ended() : std::nullopt;
  if (!fault) return;
  say(fmt::format("In mid-run, {} Starting it again.", fault->whole_text()));
  process_.reset();
  try {
    require_files_unchanged();
    process_.emplace(plan_, engine_->endpoint(), private_file("engine.log"), clock());
    Launch again;
    if (plan_.prepare) plan_.prepare(engine_->endpoint(), again);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    say(error.what());
    throw Abandoned("The engine died in mid-run, and did not start again. See private/engine.log in the run's folder.");
  }
}

void Recording::identify(Run& record) const {
  if (engine_) {
    const MaybeText quantisation = record.server.quantisation;
    record.server = engine_->info;
    if (!record.server.quantisation) record.server.quantisation = quantisation;
    if (record.server.sampling.empty()) record.server.sampling = plan_.sampling;
    if (record.launch) read_back(*target_.config, record.server, *record.launch);
  }
  record.engine_build = describe_build(record);
}

Run Recording::release() {
  identify(run);
  return run;
}

Run Recording::identity() const {
  Run record = run;
  Raw none;
  identify(record);
  clean_record(record, none, guard_.redactor);
  return record;
}

Run Recording::conclude() {
  if (sampler_) sampler_->finish(run.sensors, raw);
  for (SensorInfo& sensor : run.sensors) {
    // What a proxy starts may be in a container, and no descendant of it.
    if (engine_ && engine_->info.behind && sensor.holds_engine == false) sensor.holds_engine.reset();
  }
  run.duration_s = to_seconds(now() - origin_);
  look_for_changes();
  seal_protocol(run);
  identify(run);
  process_.reset();
  derive(run, raw);
  Run whole = with_keys_masked(run);
  if (clean_record(run, raw, guard_.redactor)) derive(run, raw);
  whole.server = run.server;
  whole.engine_build = run.engine_build;
  whole.departures = run.departures;
  return whole;
}

Outcome Recording::finish(const std::function<void()>& protocol, const std::function<void()>& afterwards) {
  try {
    protocol();
  } catch (const Interrupted& interruption) {
    run.interrupted_by = interruption.what();
  } catch (const Abandoned& fault) {
    run.abandoned_for = fault.what();
  }
  show_progress("");
  if (afterwards) afterwards();
  Run whole = conclude();
  try {
    draft_.keep_whole(whole);
    draft_.commit(run, raw);
  } catch (const BadInput& error) {
    return {std::move(run), error.what(), std::move(whole)};
  }
  return {std::move(run), std::nullopt, std::move(whole)};
}

}  // namespace tokdyno
