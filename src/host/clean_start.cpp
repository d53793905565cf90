#include "host/clean_start.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "host/processes.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kIdleBytes = 300 * kMiB;
constexpr std::int64_t kCoolCelsius = 45;
// A Vulkan engine is listed as graphics too. What holds more than these is no desktop.
constexpr std::int64_t kLargestDesktopProcess = kGiB;
constexpr std::int64_t kLargestDesktop = 2048 * kMiB;

// Who is in the way; empty if nobody is.
std::string occupants(Sensor& gpu, const SensorSample& sample) {
  Strings names;
  std::int64_t desktop_bytes = 0;
  for (const GpuProcess& process : gpu.processes({}).value_or(std::vector<GpuProcess>())) {
    if (process.graphics && process.bytes < kLargestDesktopProcess) {
      desktop_bytes += process.bytes.value_or(kLargestDesktopProcess);
    } else {
      names.push_back(fmt::format("{} (process {}{})", process_name(process.pid).value_or("an unseen program"),
                                  process.pid, process.bytes ? ", " + format_bytes(*process.bytes) : ""));
    }
  }
  const std::int64_t unexplained = sample.memory_bytes.value_or(0) - desktop_bytes;
  if (names.empty() && unexplained >= (gpu.has_baseline ? kLargestDesktop : kIdleBytes)) {
    return fmt::format("a process that cannot be seen from here ({})", format_bytes(unexplained));
  }
  return join(names, ", ");
}

void await_free(Sensor& gpu, Nanos deadline, Strings& warnings) {
  for (bool told = false; true; told = true) {
    const SensorSample sample = gpu.read(false);
    const std::string who = occupants(gpu, sample);
    if (who.empty()) {
      if (sample.memory_bytes >= kIdleBytes) {
        warnings.push_back(
            fmt::format("The desktop or driver held {} of {}.", format_bytes(*sample.memory_bytes), gpu.info.name));
      }
      return;
    }
    if (now() > deadline) {
      fail("{} is in use by {}. Stop it, or name it under [hosted] in {} to have it stopped and restarted.",
           gpu.info.name, who, user_settings_file().string());
    }
    if (!told)
      say(fmt::format("Waiting up to {} for {} to leave {}.", format_duration(to_seconds(deadline - now())), who,
                      gpu.info.name));
    wait_for(250 * kMillisecond);
  }
}

void await_cool(Sensor& gpu, Nanos settle, Strings& warnings) {
  Count lowest;
  Nanos fell_at = now();
  for (Count celsius; (celsius = gpu.read(false).temperature_c) > kCoolCelsius;) {
    if (!lowest) say(fmt::format("Waiting for {} to cool from {} °C to {} °C.", gpu.info.name, *celsius, kCoolCelsius));
    if (!lowest || celsius < lowest) {
      lowest = celsius;
      fell_at = now();
    }
    if (now() - fell_at > settle) {
      warnings.push_back(
          fmt::format("{} settled at {} °C, above the {} °C of a cool start.", gpu.info.name, *celsius, kCoolCelsius));
      break;
    }
    show_progress(fmt::format("Cooling: {} °C", *celsius));
    wait_for(250 * kMillisecond);
  }
  show_progress("");
}

}  // namespace

Strings await_clean_gpus(Sensors& sensors, const GpuChoice& gpus, const CleanStart& limits, bool cool) {
  Strings warnings;
  const Nanos deadline = now() + from_seconds(limits.timeout_s);
  for (std::size_t index = 0; index < sensors.all.size() && sensors.all[index]->gpu; ++index) {
    if (gpus && std::ranges::count(*gpus, static_cast<std::int64_t>(index)) == 0) continue;
    await_free(*sensors.all[index], deadline, warnings);
    if (cool) await_cool(*sensors.all[index], from_seconds(limits.settle_s), warnings);
  }
  return warnings;
}

}  // namespace tokdyno
