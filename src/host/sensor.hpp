#pragma once

#include <memory>

#include "base/system.hpp"
#include "record/hardware.hpp"

namespace tokdyno {

struct GpuProcess {
  int pid = 0;
  Count bytes;
  bool graphics = false;  // it draws, whatever else it does
};

// A GPU or a CPU package. A reading that the device cannot give is null.
class Sensor {
 public:
  virtual ~Sensor() = default;

  SensorInfo info;
  std::optional<Gpu> gpu;
  Environment selector;  // the variable and value by which an engine picks this GPU; never published
  // Its memory figure includes what no listed process holds: a Windows desktop's share, or the driver's.
  bool has_baseline = false;

  // A costly reading is left out of most samples, unless they are to be `thorough`.
  virtual SensorSample read(bool thorough) = 0;
  // Null where they cannot be listed. A source may leave out all but `wanted`, unless that is empty.
  virtual std::optional<std::vector<GpuProcess>> processes(const std::vector<int>& /*wanted*/) { return std::nullopt; }
  virtual MaybeText pcie() { return std::nullopt; }
};

struct Sensors {
  std::vector<std::unique_ptr<Sensor>> all;  // GPUs first
  Strings missing;                           // what cannot be read here, and how to get it

  [[nodiscard]] bool has_gpu() const { return !all.empty() && all.front()->gpu; }
};

Sensors find_sensors();

// One for each source.
void find_nvidia_gpus(Sensors& found);
void find_amd_gpus(Sensors& found);
void find_cpu_packages(Sensors& found);

// /sys, or the tree that TOKDYNO_SYSFS names.
Path sysfs();
Count read_count(const Path& file);
std::string read_line(const Path& file);
// The number after `label` in a file such as /proc/meminfo, which counts in KiB.
Count kib_field(std::string_view text, std::string_view label);

}  // namespace tokdyno
