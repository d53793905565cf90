#include "measure/recording.hpp"

#include "os/console.hpp"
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
  note_hardware();
  if (samples_sensors) sampler_.emplace(guard_.sensors(), origin_);
}

void Recording::end_warm_up() {
  if (warmed_up_) return;
  warmed_up_ = true;
  if (sampler_) sampler_->sample_now();
}

void Recording::identify(Run& record) const {
  if (engine_) {
    const ServerInfo from_the_file = std::exchange(record.server, engine_->info);
    if (!record.server.quantisation) record.server.quantisation = from_the_file.quantisation;
    if (from_the_file.file_bytes) record.server.file_bytes = from_the_file.file_bytes;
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
  note_woken_gpus();
  match_sensors_to_devices();
  for (SensorInfo& sensor : run.sensors) {
    // What a proxy starts may be in a container, and no descendant of it.
    if (engine_ && engine_->info.behind && sensor.holds_engine == false) sensor.holds_engine.reset();
  }
  run.duration_s = to_seconds(now() - origin_);
  try {
    look_for_changes();
  } catch (const Interrupted& interruption) {
    if (!run.interrupted_by) run.interrupted_by = interruption.what();
  }
  seal_protocol(run);
  identify(run);
  process_.reset();
  derive(run, raw);
  Run for_terminal = with_keys_masked(run);
  const bool needs_deriving_again = clean_record(run, raw, guard_.redactor);
  if (needs_deriving_again) derive(run, raw);
  // The terminal names the model and the build as they are published, since other commands take those names.
  for_terminal.server = run.server;
  for_terminal.engine_build = run.engine_build;
  for_terminal.departures = run.departures;
  return for_terminal;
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
    Origin origin = target_.origin;
    if (engine_ && origin.swap_file.empty() && (!origin.url.empty() || !options().model.empty()))
      origin.model = engine_->info.model;
    draft_.keep_origin(origin);
    draft_.commit(run, raw);
  } catch (const BadInput& error) {
    return {std::move(run), error.what(), std::move(whole)};
  }
  return {std::move(run), std::nullopt, std::move(whole)};
}

}  // namespace tokdyno
