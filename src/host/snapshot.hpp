#pragma once

#include "host/sensor.hpp"

namespace tokdyno {

Hardware take_snapshot(const Sensors& sensors, const MaybeText& label);
// The physical cores that this process may use.
std::int64_t usable_cores();

}  // namespace tokdyno
