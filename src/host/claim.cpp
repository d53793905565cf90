#include "host/claim.hpp"

#include <set>

#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/process_info.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

Path lock_path(std::string_view ending) {
  return Path(env("TOKDYNO_LOCK_DIR").value_or(shared_folder())) / fmt::format("tokdyno.{}", ending);
}

Descriptor open_lock_file() {
  const Path file = lock_path("lock");
  Descriptor lock = open_for_every_user(file);
  if (!lock) refuse("cannot open the lock {}: {}. TOKDYNO_LOCK_DIR names another folder.", file.string(), last_error());
  return lock;
}

// The system does not say who holds such a lock. So each holder writes its process id into a file for what it holds.
Path holder_file(std::int64_t start, std::int64_t length) {
  return lock_path(length == 0 ? "holder-all" : fmt::format("holder-{}", start));
}

// Describes the holder of these bytes, as in " (`tokdyno bench`, process 1234)". It is empty if none is known.
std::string describe_holder(std::int64_t start, std::int64_t length) {
  for (const Path& file : list_folder(lock_path("lock").parent_path())) {
    const bool is_any_holder = file.filename().string().starts_with("tokdyno.holder-");
    if (length == 0 ? !is_any_holder : file != holder_file(start, length) && file != holder_file(0, 0)) continue;
    const auto pid = static_cast<int>(read_count(file).value_or(0));
    const std::string arguments = pid > 0 && pid != own_pid() ? process_arguments(pid) : "";
    const auto words = split(arguments, '\0');
    // The other words of another user's command are not ours to show.
    if (words.size() > 1 && contains(words[0], "tokdyno"))
      return fmt::format(" (`tokdyno {}`, process {})", excerpt(words[1], 20), pid);
  }
  return "";
}

// GPU n is byte n of the file, and a length of 0 is all of it.
void lock_bytes(const Descriptor& lock, std::int64_t start, std::int64_t length) {
  if (!lock.try_lock_bytes(start, length)) {
    say(fmt::format("Waiting for another tokdyno{} to finish with this machine.", describe_holder(start, length)));
    while (!lock.try_lock_bytes(start, length)) wait_for(100 * kMillisecond);
  }
  // The id is padded, so that it covers a longer one from before.
  std::ignore = open_for_every_user(holder_file(start, length)).write_all(fmt::format("{:<12}", own_pid()));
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
