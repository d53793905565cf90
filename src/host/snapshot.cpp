#include "host/snapshot.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <set>

namespace tokdyno {
namespace {

Path cpu_folder(std::int64_t cpu) { return sysfs() / "devices/system/cpu" / fmt::format("cpu{}", cpu); }

// The value of the first line that starts with `key`.
std::string line_value(const Path& file, std::string_view key, char separator) {
  const std::string text = read_if_present(file).value_or("");
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(key)) return replace_all(std::string(trim(line.substr(line.find(separator) + 1))), "\"", "");
  }
  return "";
}

std::int64_t count_cores(bool only_usable) {
  cpu_set_t usable;
  CPU_ZERO(&usable);
  sched_getaffinity(0, sizeof usable, &usable);
  std::set<std::string> cores;
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); ++cpu) {
    if (only_usable && !CPU_ISSET(cpu, &usable)) continue;
    const std::string siblings = read_line(cpu_folder(cpu) / "topology/thread_siblings_list");
    cores.insert(siblings.empty() ? std::to_string(cpu) : siblings);
  }
  return std::max<std::int64_t>(1, std::ssize(cores));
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

std::int64_t usable_cores() { return count_cores(true); }

Hardware take_snapshot(const Sensors& sensors, const MaybeText& label) {
  utsname system{};
  uname(&system);
  const std::string release = system.release;
  Hardware hardware{
      .label = label,
      .cpu = line_value("/proc/cpuinfo", "model name", ':'),
      .cores = count_cores(false),
      .threads = sysconf(_SC_NPROCESSORS_ONLN),
      .ram_bytes = kib_field(read_if_present("/proc/meminfo").value_or(""), "MemTotal:"),
      .os = line_value("/etc/os-release", "PRETTY_NAME", '='),
      // A kernel built at home may end in its builder's name.
      .kernel = fmt::format("{} {}", release.substr(0, release.find_first_not_of("0123456789.")), system.machine),
      .on_battery = on_battery()};
  if (hardware.cpu.empty()) {  // Arm gives numbers only
    hardware.cpu = fmt::format("{} CPU {} {}", system.machine, line_value("/proc/cpuinfo", "CPU implementer", ':'),
                               line_value("/proc/cpuinfo", "CPU part", ':'));
  }
  const Path frequency = cpu_folder(0) / "cpufreq";
  if (const std::string governor = read_line(frequency / "scaling_governor"); !governor.empty())
    hardware.cpu_governor = governor;
  if (const Count cap = read_count(frequency / "scaling_max_freq");
      cap && cap < read_count(frequency / "cpuinfo_max_freq")) {
    hardware.cpu_clock_cap_mhz = *cap / 1000;
  }
  for (const auto& sensor : sensors.all) {
    if (sensor->gpu) hardware.gpus.push_back(*sensor->gpu);
  }
  return hardware;
}

}  // namespace tokdyno
