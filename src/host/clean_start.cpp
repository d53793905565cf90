#include "host/clean_start.hpp"

#include "os/console.hpp"
#include "os/process_info.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kIdleBytes = 300 * kMiB;
constexpr std::int64_t kCoolCelsius = 45;
constexpr std::int64_t kLargestDesktop = 2048 * kMiB;
constexpr Nanos kBetweenLooks = 250 * kMillisecond;

// Names the processes that keep a GPU from being free. The text is empty if there are none.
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

void await_free(const std::shared_ptr<Sensor>& sensor, const Deadline& deadline, Clock& clock, Strings& warnings) {
  const Sensor& gpu = *sensor;
  bool told = false;
  while (true) {
    const auto sample = read_now(sensor);
    const auto processes = ask_sensor(sensor, [](Sensor& asked) { return asked.processes({}); });
    if (!sample || !processes) {
      warnings.push_back(fmt::format("{} did not answer, so it may have been in use or hot.", gpu.info.name));
      return;
    }
    const std::string who = occupants(gpu, *sample, processes->value_or(std::vector<GpuProcess>()));
    if (who.empty()) {
      if (sample->memory_bytes >= kIdleBytes) {
        warnings.push_back(
            fmt::format("The desktop or driver held {} of {}.", format_bytes(*sample->memory_bytes), gpu.info.name));
      }
      return;
    }
    if (deadline.has_passed()) {
      fail("{} is in use by {}. Stop it, or name it under [hosted] in {} to have it stopped and restarted.",
           gpu.info.name, who, user_settings_file().string());
    }
    if (!told)
      say(fmt::format("Waiting up to {} for {} to leave {}.", format_duration(to_seconds(deadline.time_left())), who,
                      gpu.info.name));
    told = true;
    clock.wait(kBetweenLooks);
  }
}

// A card whose temperature has not fallen for `settle` is as cool as it will get.
void await_cool(const std::shared_ptr<Sensor>& sensor, Nanos settle, Clock& clock, Strings& warnings) {
  const std::string& name = sensor->info.name;
  const auto read_celsius = [&] { return read_now(sensor).value_or(SensorSample()).temperature_c; };
  Count lowest;
  Deadline settled(clock, settle);
  for (Count celsius = read_celsius(); celsius > kCoolCelsius; celsius = read_celsius()) {
    if (!lowest) say(fmt::format("Waiting for {} to cool from {} °C to {} °C.", name, *celsius, kCoolCelsius));
    if (!lowest || celsius < lowest) {
      lowest = celsius;
      settled = Deadline(clock, settle);
    }
    if (settled.has_passed()) {
      warnings.push_back(
          fmt::format("{} settled at {} °C, above the {} °C of a cool start.", name, *celsius, kCoolCelsius));
      break;
    }
    show_progress(fmt::format("Cooling: {} °C", *celsius));
    clock.wait(kBetweenLooks);
  }
  show_progress("");
}

}  // namespace

Strings await_clean_gpus(Sensors& sensors, const GpuChoice& gpus, const CleanStart& limits, bool cool, Clock& clock) {
  Strings warnings;
  const Deadline deadline(clock, from_seconds(limits.timeout_s));
  for (std::size_t index = 0; index < sensors.all.size() && sensors.all[index]->gpu; ++index) {
    if (gpus && !std::ranges::contains(*gpus, static_cast<std::int64_t>(index))) continue;
    await_free(sensors.all[index], deadline, clock, warnings);
    if (cool) await_cool(sensors.all[index], from_seconds(limits.settle_s), clock, warnings);
  }
  return warnings;
}

}  // namespace tokdyno
