#pragma once

#include "host/sensors/sensor.hpp"

namespace tokdyno {

Hardware take_snapshot(const Sensors& sensors, const MaybeText& label);

// A sentence for each GPU of the engine's whose power limit is no longer that of the snapshot `before`.
Strings changed_power_limits(const Hardware& before, const std::vector<SensorInfo>& used, Sensors& sensors);

}  // namespace tokdyno
