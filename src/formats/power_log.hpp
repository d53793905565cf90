#pragma once

#include <vector>

#include "os/descriptor.hpp"

namespace tokdyno {

struct PowerReading {
  Nanos wall = 0;  // since 1970
  double watts = 0;
};

// A wall meter's CSV of time and watts, oldest first. Times are Unix seconds or milliseconds, or dates in digits, in
// local time unless they have a zone. The meter may still be writing it.
std::vector<PowerReading> read_power_log(const Path& file);

}  // namespace tokdyno
