#pragma once

#include "host/claim.hpp"
#include "host/sensors/sensor.hpp"
#include "os/clock.hpp"

namespace tokdyno {

// Waits until each chosen GPU has under 300 MiB in use and is at 45 °C or below. A desktop's memory, and a
// temperature that has settled higher, are let through and returned as warnings. Fails, naming them, if other
// processes stay.
Strings await_clean_gpus(Sensors& sensors, const GpuChoice& gpus, const CleanStart& limits, bool cool, Clock& clock);

}  // namespace tokdyno
