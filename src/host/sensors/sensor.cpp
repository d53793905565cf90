#include "host/sensors/sensor.hpp"

namespace tokdyno {

Sensors find_sensors() {
  // A driver that was unloaded takes seconds to wake each card.
  constexpr Nanos kStartPatience = 20 * kSecond;
  Sensors found;
  for (const SensorSource* source : sensor_sources()) {
    const auto search = [source] {
      Sensors own;
      source->find(own);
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
  const auto refresh = [](Sensor& gpu) {
    gpu.refresh();
    return true;
  };
  for (const auto& sensor : sensors.all) {
    if (sensor->gpu) ask_sensor(sensor, refresh);
  }
}

}  // namespace tokdyno
