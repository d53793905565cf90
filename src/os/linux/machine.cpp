#include "os/machine.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/linux/kernel_files.hpp"
#include "os/process_info.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

Path cpu_folder(std::int64_t cpu) { return sysfs() / "devices/system/cpu" / fmt::format("cpu{}", cpu); }

// A file of the whole machine's counters: in /proc, or in the folder that TOKDYNO_PROCFS names.
std::string counter_file(const char* name) {
  return read_if_present(Path(env("TOKDYNO_PROCFS").value_or("/proc")) / name).value_or("");
}

// The value of the first line that starts with `key`.
std::string line_value(const Path& file, std::string_view key, char separator) {
  const std::string text = read_if_present(file).value_or("");
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::string_view value = trim(line.substr(line.find(separator) + 1));
    return replace_all(std::string(value), "\"", "");
  }
  return "";
}

std::vector<int> online_cpus() {
  std::vector<int> cpus(static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN)));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

// The threads of one core have the same list of siblings.
std::int64_t count_physical_cores(const std::vector<int>& cpus) {
  std::set<std::string> cores;
  for (const int cpu : cpus) {
    const std::string siblings = read_line(cpu_folder(cpu) / "topology/thread_siblings_list");
    cores.insert(siblings.empty() ? std::to_string(cpu) : siblings);
  }
  return std::max<std::int64_t>(1, std::ssize(cores));
}

std::string cpu_name(std::string_view architecture) {
  std::string name = line_value("/proc/cpuinfo", "model name", ':');
  if (!name.empty()) return name;
  // Arm gives only numbers.
  return fmt::format("{} CPU {} {}", architecture, line_value("/proc/cpuinfo", "CPU implementer", ':'),
                     line_value("/proc/cpuinfo", "CPU part", ':'));
}

Count cpu_clock_cap_mhz() {
  const Count cap_khz = read_count(cpu_folder(0) / "cpufreq/scaling_max_freq");
  const Count highest_khz = read_count(cpu_folder(0) / "cpufreq/cpuinfo_max_freq");
  return cap_khz && cap_khz < highest_khz ? Count(*cap_khz / 1000) : std::nullopt;
}

std::optional<bool> on_battery() {
  std::optional<bool> discharging;
  for (const Path& supply : list_folder(sysfs() / "class/power_supply")) {
    // A mouse has a battery too.
    if (read_line(supply / "type") != "Battery" || read_line(supply / "scope") == "Device") continue;
    discharging = discharging == true || read_line(supply / "status") == "Discharging";
  }
  return discharging;
}

}  // namespace

MachineFacts read_machine_facts() {
  utsname system{};
  uname(&system);
  // A kernel that was built at home may end in its builder's name.
  const std::string release = system.release;
  const std::string version = release.substr(0, release.find_first_not_of("0123456789."));
  return {.cpu = cpu_name(system.machine),
          .cores = count_physical_cores(online_cpus()),
          .threads = std::ssize(online_cpus()),
          .cpu_governor = if_any(read_line(cpu_folder(0) / "cpufreq/scaling_governor")),
          .cpu_clock_cap_mhz = cpu_clock_cap_mhz(),
          .ram_bytes = labelled_number(read_if_present("/proc/meminfo").value_or(""), "MemTotal:"),
          .os = line_value("/etc/os-release", "PRETTY_NAME", '='),
          .kernel = fmt::format("{} {}", version, system.machine),
          .on_battery = on_battery()};
}

std::int64_t usable_cores() {
  std::vector<int> cpus = online_cpus();
  const std::vector<int> allowed = allowed_cores(own_pid());
  std::erase_if(cpus, [&](int cpu) { return !std::ranges::contains(allowed, cpu); });
  return count_physical_cores(cpus);
}

Count page_cache_bytes() { return labelled_number(read_if_present("/proc/meminfo").value_or(""), "Cached:"); }

MachineMemory read_machine_memory() {
  const std::string text = counter_file("meminfo");
  return {.total = labelled_number(text, "MemTotal:"), .available = labelled_number(text, "MemAvailable:")};
}

MachineCounters read_machine_counters(const std::set<int>& cores) {
  // Columns of a core's line in /proc/stat.
  enum Column : std::size_t { kIdle = 4, kDiskWait = 5, kStolen = 8 };
  static const Nanos tick = kSecond / sysconf(_SC_CLK_TCK);

  MachineCounters counters;
  const std::string stat = counter_file("stat");
  std::string_view rest = stat;
  while (rest.starts_with("cpu")) {
    const auto cells = words_of(take_line(rest));
    const Count core = to_integer(cells[0].substr(3));
    if (!core || !cores.contains(static_cast<int>(*core)) || cells.size() <= kStolen) continue;
    const auto time_in = [&](Column column) { return tick * to_integer(cells[column]).value_or(0); };
    ++counters.cores;
    add_to(counters.idle_ns, time_in(kIdle) + time_in(kDiskWait));
    counters.stolen_ns += time_in(kStolen);
  }
  const std::string paging = counter_file("vmstat");
  add_to(counters.reclaimed_pages, labelled_number(paging, "pgsteal_kswapd "));
  add_to(counters.reclaimed_pages, labelled_number(paging, "pgsteal_direct "));
  return counters;
}

}  // namespace tokdyno
