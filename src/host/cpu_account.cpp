#include "host/cpu_account.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/stats.hpp"
#include "base/interrupt.hpp"
#include "host/sensor.hpp"

namespace tokdyno {
namespace {

// Columns of a core's line in /proc/stat, and of stat_fields().
constexpr std::size_t kIdleColumn = 4;
constexpr std::size_t kDiskWaitColumn = 5;
constexpr std::size_t kStolenColumn = 8;
constexpr std::size_t kMajorFaultsField = 9;

// A file of the whole machine's counters: in /proc, or in the folder that TOKDYNO_PROCFS names.
std::string machine_counters(const char* name) {
  return read_if_present(Path(env("TOKDYNO_PROCFS").value_or("/proc")) / name).value_or("");
}

void add_allowed_cores(int thread, std::set<int>& cores) {
  cpu_set_t allowed;
  if (sched_getaffinity(thread, sizeof allowed, &allowed) != 0) return;
  for (int core = 0, left = CPU_COUNT(&allowed); left > 0; ++core) {
    if (!CPU_ISSET(core, &allowed)) continue;
    cores.insert(core);
    --left;
  }
}

Count others_memory_percent(const std::vector<int>& engine_pids) {
  const std::string memory = machine_counters("meminfo");
  const Count total = kib_field(memory, "MemTotal:");
  const Count available = kib_field(memory, "MemAvailable:");
  if (!(total > 0) || !available) return std::nullopt;
  // The mapped model is in the page cache, which counts as available.
  return 100 * (*total - *available - read_memory_use(engine_pids).heap_bytes.value_or(0)) / *total;
}

}  // namespace

CpuAccount::MachineTotals CpuAccount::read_machine() const {
  static const Nanos tick = kSecond / sysconf(_SC_CLK_TCK);
  MachineTotals totals{.at = now(), .own_cpu = process_cpu_time(0).value_or(0)};
  const std::string stat = machine_counters("stat");
  for (std::string_view rest = stat; rest.starts_with("cpu");) {
    const auto cells = words_of(take_line(rest));
    const Count core = to_integer(cells[0].substr(3));
    if (!core || !cores_.contains(static_cast<int>(*core)) || cells.size() <= kStolenColumn) continue;
    const auto time_in = [&](std::size_t column) { return tick * to_integer(cells[column]).value_or(0); };
    ++totals.cores;
    add_to(totals.idle, time_in(kIdleColumn) + time_in(kDiskWaitColumn));
    totals.stolen += time_in(kStolenColumn);
  }
  const std::string paging = machine_counters("vmstat");
  for (const char* counter : {"pgsteal_kswapd ", "pgsteal_direct "})
    add_to(totals.reclaimed_pages, kib_field(paging, counter));
  return totals;
}

void CpuAccount::read_threads() {
  std::map<int, ThreadTimes> living;
  for (const int pid : pids_) {
    for (const Path& thread : list_folder(fmt::format("/proc/{}/task", pid))) {
      const std::string text = read_if_present(thread / "schedstat").value_or("");
      const auto cells = words_of(text);
      if (cells.size() < 2) continue;
      const auto id = static_cast<int>(to_integer(thread.filename().string()).value_or(0));
      const ThreadTimes times{to_integer(cells[0]).value_or(0), to_integer(cells[1]).value_or(0)};
      const ThreadTimes before = threads_[id];
      seen_.ran += std::max<Nanos>(0, times.ran - before.ran);
      seen_.waited += std::max<Nanos>(0, times.waited - before.waited);
      living[id] = times;
    }
    const Count cpu = process_cpu_time(pid);
    const Strings fields = stat_fields(pid);
    if (!cpu || fields.size() <= kMajorFaultsField) continue;
    const ProcessTotals totals{*cpu, to_integer(fields[kMajorFaultsField]).value_or(0)};
    const ProcessTotals before = std::exchange(processes_[pid], totals);
    engine_cpu_ += totals.cpu - before.cpu;
    major_faults_ += totals.major_faults - before.major_faults;
  }
  threads_ = std::move(living);
}

void CpuAccount::open(const std::vector<int>& engine_pids) {
  pids_ = engine_pids;
  read_threads();
  cores_.clear();
  for (const auto& [thread, times] : threads_) add_allowed_cores(thread, cores_);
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
  if (opened_.idle > 0 && closed.idle && closed.cores == opened_.cores) {
    seen.stolen_ns = closed.stolen - opened_.stolen;
    const Nanos busy = seen.cores * seen.watched_ns - (*closed.idle - *opened_.idle) - *seen.stolen_ns;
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
    if (pid != getpid() && std::ranges::count(engine_pids, pid) == 0) before[pid] = process_cpu_time(pid);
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
