#include "host/sensor.hpp"

namespace tokdyno {

Sensors find_sensors() {
  // A driver that was unloaded takes seconds to wake each card.
  constexpr Nanos kStartPatience = 20 * kSecond;
  Sensors found;
  for (const auto find : {find_nvidia_gpus, find_amd_gpus, find_cpu_packages}) {
    const auto search = [find] {
      Sensors own;
      find(own);
      return own;
    };
    const Sensors more =
        unless_it_hangs(search, kStartPatience).value_or(Sensors{.missing = {"A sensor's driver did not answer."}});
    found.all.insert(found.all.end(), more.all.begin(), more.all.end());
    append(found.missing, more.missing);
  }
  return found;
}

void refresh_power_limits(Sensors& sensors) {
  for (const auto& sensor : sensors.all) {
    if (!sensor->gpu) continue;
    const Figure limit = ask_sensor(sensor, std::mem_fn(&Sensor::power_limit_w)).value_or(std::nullopt);
    if (limit) sensor->gpu->power_limit_w = limit;
  }
}

Path sysfs() { return env("TOKDYNO_SYSFS").value_or("/sys"); }

Count read_count(const Path& file) { return to_integer(read_if_present(file).value_or("")); }

std::string read_line(const Path& file) { return std::string(trim(read_if_present(file).value_or(""))); }

Count kib_field(std::string_view text, std::string_view label) {
  for (auto start = text.find(label); start != std::string_view::npos; start = text.find(label, start + 1)) {
    if (start > 0 && text[start - 1] != '\n') continue;
    const auto words = words_of(text.substr(start + label.size(), text.find('\n', start) - start - label.size()));
    const Count number = words.empty() ? std::nullopt : to_integer(words[0]);
    const std::string_view unit = words.size() > 1 ? words[1] : "";
    return number ? Count(*number * (unit == "MiB" ? kMiB : unit.empty() ? 1 : 1024)) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace tokdyno
