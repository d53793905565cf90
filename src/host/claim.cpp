#include "host/claim.hpp"

#include <set>

#include "os/console.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

Descriptor open_lock_file() {
  const Path file = Path(env("TOKDYNO_LOCK_DIR").value_or(shared_folder())) / "tokdyno.lock";
  Descriptor lock = open_for_every_user(file);
  if (!lock) refuse("cannot open the lock {}: {}. TOKDYNO_LOCK_DIR names another folder.", file.string(), last_error());
  return lock;
}

// GPU n is byte n of the file, and a length of 0 is all of it.
void lock_bytes(const Descriptor& lock, std::int64_t start, std::int64_t length) {
  if (lock.try_lock_bytes(start, length)) return;
  say("Waiting for another tokdyno to finish with this machine.");
  while (!lock.try_lock_bytes(start, length)) wait_for(100 * kMillisecond);
}

}  // namespace

Claim::Claim(const GpuChoice& gpus, const std::optional<HostedModel>& hosted, Nanos patience)
    : lock_(open_lock_file()) {
  // A run that ends restarts the hosted model, so no other run may be going on beside it.
  if (!gpus || gpus->empty() || hosted) {
    lock_bytes(lock_, 0, 0);
  } else {
    // The GPUs are locked in rising order, so that two runs cannot each wait for the other.
    for (const std::int64_t gpu : std::set(gpus->begin(), gpus->end())) lock_bytes(lock_, gpu, 1);
  }
  if (hosted) pause_.emplace(*hosted, lock_, patience);
}

}  // namespace tokdyno
