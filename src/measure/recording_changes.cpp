// The part of Recording that notices when the config's files, the server or the power limits change during a run.

#include "engine/server_change.hpp"
#include "host/snapshot.hpp"
#include "measure/recording.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {

void Recording::require_files_unchanged() const {
  const Strings changed = changed_files(target_.lock);
  if (changed.empty()) return;
  fail("{} changed after the config {} was read, so its hash is out of date. Run the command again.",
       join(changed, " and "), target_.config->name);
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
  const MaybeText server_change = engine_ ? find_server_change(*engine_) : std::nullopt;
  if (server_change) {
    note_change(*server_change);
    server_changed_ = true;
  }
  if (!run.hardware || run.sensors.empty()) return;
  for (const std::string& change : changed_power_limits(*run.hardware, run.sensors, guard_.sensors()))
    note_change(change);
}

}  // namespace tokdyno
