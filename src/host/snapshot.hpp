#pragma once

#include "host/cards.hpp"

namespace tokdyno {

Hardware take_snapshot(const Sensors& sensors, const MaybeText& label);

// Adds to a snapshot what an engine's list tells: the GPUs that have no sensor, names and sizes that a sensor lacks,
// and which GPUs the engine uses. The machine's hash stays the same.
void add_engines_view(const CardChoice& choice, Hardware& hardware);

// A sentence for each GPU of the engine's whose power limit is no longer that of the snapshot `before`.
Strings changed_power_limits(const Hardware& before, const std::vector<SensorInfo>& used, Sensors& sensors);

}  // namespace tokdyno
