#include "base/registry.hpp"
#include "host/sensors/sensor.hpp"

namespace tokdyno {

// A new source of sensors joins here. Those of GPUs come first.
TOKDYNO_REGISTRY(SensorSource, sensor_sources,
                 kNvidiaGpus,  //
                 kAmdGpus,     //
                 kIntelGpus,   //
                 kCpuPackages)

}  // namespace tokdyno
