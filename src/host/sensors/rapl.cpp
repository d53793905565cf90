#include "host/sensors/sensor.hpp"
#include "os/files.hpp"
#include "os/linux/kernel_files.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

class CpuPackage final : public Sensor {
 public:
  explicit CpuPackage(const Path& zone) : counter_(zone / "energy_uj") {
    info = {.name = "CPU " + read_line(zone / "name"),
            .source = "RAPL",
            .gpu = false,
            .scope = "package",
            .energy_range_uj = read_count(zone / "max_energy_range_uj")};
  }

  SensorSample read(bool /*thorough*/) override { return {.at_ns = now(), .energy_uj = read_count(counter_)}; }

 private:
  Path counter_;
};

void find_cpu_packages(Sensors& found) {
  // Packages only: cores are inside them, psys contains them, and intel-rapl-mmio repeats them.
  std::vector<Path> zones = list_folder(sysfs() / "class/powercap");
  std::erase_if(zones, [](const Path& zone) {
    return !zone.filename().string().starts_with("intel-rapl:") || !read_line(zone / "name").starts_with("package");
  });
  if (zones.empty()) {
    found.missing.emplace_back(
        "CPU energy: there is no RAPL counter. Virtual machines and containers usually hide it.");
  } else if (!read_count(zones.front() / "energy_uj")) {
    found.missing.emplace_back(
        "CPU energy: only root may read RAPL. To allow it until the next boot: sudo chmod a+r "
        "/sys/class/powercap/intel-rapl:*/energy_uj");
  } else {
    for (const Path& zone : zones) found.all.push_back(std::make_unique<CpuPackage>(zone));
  }
}

}  // namespace

extern const SensorSource kCpuPackages{find_cpu_packages};

}  // namespace tokdyno
