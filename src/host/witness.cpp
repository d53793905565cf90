#include "host/witness.hpp"

#include "checks/disturbance.hpp"
#include "os/interrupt.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr Nanos kBetweenSearches = 10 * kSecond;
constexpr Nanos kBetweenGpuReads = 2 * kSecond;
constexpr Nanos kOneLook = 200 * kMillisecond;
constexpr double kCoresOfAQuietMachine = 0.1;

}  // namespace

Witness::Witness(const Sensors& sensors, EngineRoot engine)
    : engine_(std::move(engine)),
      pids_(engine_processes(engine_)),
      search_due_(now() + kBetweenSearches),
      gpu_(sensors, pids_),
      thread_([this](const std::stop_token& stop) { read_in_between(stop); }) {}

void Witness::follow_engine(EngineRoot engine) {
  const std::lock_guard lock(mutex_);
  engine_ = std::move(engine);
  search_due_ = 0;
}

void Witness::expect_threads_to_end() {
  const std::lock_guard lock(mutex_);
  threads_end_early_ = true;
}

void Witness::find_processes() {
  pids_ = engine_processes(engine_);
  search_due_ = now() + kBetweenSearches;
}

void Witness::begin() {
  const std::lock_guard lock(mutex_);
  if (now() >= search_due_) find_processes();
  cpu_.open(pids_);
  gpu_.open();
  gpu_read_due_ = now() + kBetweenGpuReads;
  watching_ = true;
  begun_.notify_all();
}

Contention Witness::end() {
  const std::lock_guard lock(mutex_);
  watching_ = false;
  Contention seen = cpu_.close(pids_);
  // What looks like another's work may be that of a process which the engine has just started.
  if (seen.others_cpu_ns > seen.watched_ns / 4) {
    const std::vector<int> known = pids_;
    find_processes();
    if (pids_ != known && !pids_.empty()) seen = cpu_.close(pids_);
    if (pids_.empty()) pids_ = known;
  }
  threads_end_early_ |= cpu_.missed_threads();
  gpu_.read(pids_);
  seen.others_gpu_ns = gpu_.others_time();
  return seen;
}

void Witness::read_in_between(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Nanos thread_pause = kSampleInterval;
  while (begun_.wait(lock, stop, [this] { return watching_; }) && !stop.stop_requested()) {
    const bool reads_threads = threads_end_early_;
    const std::chrono::nanoseconds pause(reads_threads ? thread_pause : kBetweenGpuReads);
    begun_.wait_for(lock, stop, pause, [&] { return threads_end_early_ != reads_threads; });
    if (!watching_) continue;
    if (threads_end_early_) {
      const Nanos before = thread_cpu_time();
      cpu_.read_threads();
      // However many threads the engine has, this takes at most 0.1% of a core.
      thread_pause = std::max(kSampleInterval, 1000 * (thread_cpu_time() - before));
    }
    if (now() >= gpu_read_due_) {
      gpu_.read(pids_);
      gpu_read_due_ = now() + kBetweenGpuReads / 2;
    }
  }
}

void Witness::await_quiet(Nanos patience) {
  const std::lock_guard lock(mutex_);
  const Nanos deadline = now() + patience;
  while (now() < deadline) {
    gpu_.open();
    const CpuUsers others = watch_other_processes(pids_, kOneLook);
    gpu_.read(pids_);
    if (others.cores < kCoresOfAQuietMachine && gpu_.others_time() < kOneLook / 10) return;
    throw_if_interrupted();
  }
}

MaybeText Witness::culprit(const Contention& seen) {
  const std::lock_guard lock(mutex_);
  const LostTime lost = lost_time(seen);
  if (lost.to_others_on_the_gpu > lost.to_other_processes) return gpu_.last_neighbour();
  return lost.to_other_processes > 0 ? watch_other_processes(pids_, kOneLook).busiest : std::nullopt;
}

}  // namespace tokdyno
