#include "host/clean_start.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "host/processes.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kIdleBytes = 300 * kMiB;
constexpr std::int64_t kCoolCelsius = 45;
constexpr std::int64_t kLargestDesktop = 2048 * kMiB;

// Who is in the way; empty if nobody is.
std::string occupants(const Sensor& gpu, const SensorSample& sample, const std::vector<GpuProcess>& processes) {
  Strings names;
  std::int64_t desktop_bytes = 0;
  for (const GpuProcess& process : processes) {
    if (process.is_desktop()) {
      desktop_bytes += process.bytes.value_or(GpuProcess::kLargestDesktopProcess);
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

std::optional<SensorSample> read_now(const std::shared_ptr<Sensor>& sensor) {
  return ask_sensor(sensor, [](Sensor& gpu) { return gpu.read(false); });
}

void await_free(const std::shared_ptr<Sensor>& sensor, Nanos deadline, Strings& warnings) {
  const Sensor& gpu = *sensor;
  for (bool told = false; true; told = true) {
    const auto reading = read_now(sensor);
    const auto processes = ask_sensor(sensor, [](Sensor& asked) { return asked.processes({}); });
    if (!reading || !processes) {
      warnings.push_back(fmt::format("{} did not answer, so it may have been in use or hot.", gpu.info.name));
      return;
    }
    const SensorSample& sample = *reading;
    const std::string who = occupants(gpu, sample, processes->value_or(std::vector<GpuProcess>()));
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

void await_cool(const std::shared_ptr<Sensor>& sensor, Nanos settle, Strings& warnings) {
  const Sensor& gpu = *sensor;
  Count lowest;
  Nanos fell_at = now();
  for (Count celsius; (celsius = read_now(sensor).value_or(SensorSample()).temperature_c) > kCoolCelsius;) {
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
    await_free(sensors.all[index], deadline, warnings);
    if (cool) await_cool(sensors.all[index], from_seconds(limits.settle_s), warnings);
  }
  return warnings;
}

}  // namespace tokdyno
