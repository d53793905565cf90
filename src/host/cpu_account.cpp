#include "host/cpu_account.hpp"

#include "figures/stats.hpp"
#include "host/engine_processes.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

Count others_memory_percent(const std::vector<int>& engine_pids) {
  const MachineMemory memory = read_machine_memory();
  if (!(memory.total > 0) || !memory.available) return std::nullopt;
  // The mapped model is in the page cache, which counts as available.
  const std::int64_t engine_bytes = read_memory_use(engine_pids).heap_bytes.value_or(0);
  return 100 * (*memory.total - *memory.available - engine_bytes) / *memory.total;
}

}  // namespace

CpuAccount::MachineTotals CpuAccount::read_machine() const {
  const Nanos at = now();
  const Nanos own_cpu = process_cpu_time(own_pid()).value_or(0);
  return {read_machine_counters(cores_), at, own_cpu};
}

void CpuAccount::read_threads() {
  std::map<int, ThreadTimes> living;
  for (const int pid : pids_) {
    for (const auto& [thread, times] : thread_times(pid)) {
      const ThreadTimes before = threads_[thread];
      seen_.ran += std::max<Nanos>(0, times.ran - before.ran);
      seen_.waited += std::max<Nanos>(0, times.waited - before.waited);
      living[thread] = times;
    }
    const Count cpu = process_cpu_time(pid);
    const auto state = state_of_process(pid);
    if (!cpu || !state) continue;
    ProcessTotals& last_read = processes_[pid];
    engine_cpu_ += *cpu - last_read.cpu;
    major_faults_ += state->major_faults - last_read.major_faults;
    last_read = {*cpu, state->major_faults};
  }
  threads_ = std::move(living);
}

void CpuAccount::open(const std::vector<int>& engine_pids) {
  pids_ = engine_pids;
  read_threads();
  cores_.clear();
  for (const auto& [thread, times] : threads_) cores_.insert_range(allowed_cores(thread));
  seen_ = {};
  engine_cpu_ = 0;
  major_faults_ = 0;
  opened_ = read_machine();
}

Contention CpuAccount::close(const std::vector<int>& engine_pids) {
  const MachineTotals closed = read_machine();
  pids_ = engine_pids;
  read_threads();
  Contention seen{.watched_ns = closed.at - opened_.at,
                  .cores = closed.cores,
                  .engine_cpu_ns = engine_cpu_,
                  .major_faults = major_faults_};
  // Threads that ended unseen are taken to have waited as the others did.
  const double unseen_factor = std::max(1.0, divide(engine_cpu_, seen_.ran).value_or(1));
  // A kernel may give no scheduler statistics, or only zeros.
  if (!cores_.empty() && (seen_.ran > 0 || engine_cpu_ == 0))
    seen.engine_wait_ns = std::llround(static_cast<double>(seen_.waited) * unseen_factor);
  if (opened_.idle_ns > 0 && closed.idle_ns && closed.cores == opened_.cores) {
    seen.stolen_ns = closed.stolen_ns - opened_.stolen_ns;
    const Nanos busy = seen.cores * seen.watched_ns - (*closed.idle_ns - *opened_.idle_ns) - *seen.stolen_ns;
    seen.others_cpu_ns = std::max<Nanos>(0, busy - engine_cpu_ - (closed.own_cpu - opened_.own_cpu));
  }
  if (opened_.reclaimed_pages && closed.reclaimed_pages)
    seen.reclaimed_pages = *closed.reclaimed_pages - *opened_.reclaimed_pages;
  if (major_faults_ > 0) seen.others_memory_percent = others_memory_percent(pids_);
  return seen;
}

CpuUsers watch_other_processes(const std::vector<int>& engine_pids, Nanos time) {
  std::map<int, Count> before;
  for (const int pid : all_processes()) {
    if (pid != own_pid() && std::ranges::count(engine_pids, pid) == 0) before[pid] = process_cpu_time(pid);
  }
  sleep_for(time);
  CpuUsers users;
  Nanos most = time / 20;  // less is no cause
  for (const auto& [pid, earlier] : before) {
    const Count later = process_cpu_time(pid);
    const Nanos used = earlier && later ? *later - *earlier : 0;
    users.cores += *divide(used, time);
    if (used <= most) continue;
    most = used;
    users.busiest = describe_process(pid);
  }
  return users;
}

}  // namespace tokdyno
