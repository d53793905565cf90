// A scripted NVML. The folder in FAKE_NVML holds a folder for each GPU (0, 1, …) with a file for each reading, which
// tests rewrite while tokdyno runs. A missing file is an unsupported reading.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "host/sensors/nvml_api.hpp"

namespace {

namespace nvml = tokdyno::nvml;
using nvml::Device;

constexpr int kUnsupported = 3;
constexpr int kLost = 15;

std::ifstream file_of(Device device, const char* name) {
  return std::ifstream(std::string(std::getenv("FAKE_NVML")) + "/" +
                       std::to_string(reinterpret_cast<std::size_t>(device)) + "/" + name);
}

template <class T>
int reading(Device device, const char* name, T* value) {
  if (file_of(device, "lost")) return kLost;
  while (file_of(device, "hung")) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return file_of(device, name) >> *value ? 0 : kUnsupported;
}

int text(Device device, const char* name, char* buffer, unsigned size) {
  return file_of(device, name).getline(buffer, size) ? 0 : kUnsupported;
}

// Lines of: pid bytes.
[[maybe_unused]] int processes(Device device, const char* name, unsigned* count, nvml::Process* list) {
  std::ifstream file = file_of(device, name);
  if (!file) return kUnsupported;
  for (*count = 0; file >> list[*count].pid >> list[*count].bytes;) ++*count;
  return 0;
}

Device device_at(std::size_t index) { return reinterpret_cast<Device>(index); }  // NOLINT(performance-no-int-to-ptr)

}  // namespace

extern "C" {

int nvmlInit_v2() {
  int status = 0;
  reading(device_at(0), "init_error", &status);
  return status;
}
int nvmlDeviceGetCount_v2(unsigned* count) {
  for (*count = 0; file_of(device_at(*count), "name");) ++*count;
  return 0;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  *device = device_at(index);
  return 0;
}
int nvmlSystemGetDriverVersion(char* buffer, unsigned size) { return text(device_at(0), "driver", buffer, size); }
int nvmlDeviceGetName(Device device, char* buffer, unsigned size) { return text(device, "name", buffer, size); }
int nvmlDeviceGetUUID(Device device, char* buffer, unsigned size) { return text(device, "uuid", buffer, size); }
int nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* value) { return reading(device, "limit_mw", value); }
int nvmlDeviceGetPowerUsage(Device device, unsigned* value) { return reading(device, "power_mw", value); }
int nvmlDeviceGetTemperature(Device device, unsigned /*sensor*/, unsigned* value) {
  return reading(device, "celsius", value);
}
int nvmlDeviceGetClockInfo(Device device, unsigned /*clock*/, unsigned* value) { return reading(device, "mhz", value); }
int nvmlDeviceGetUtilizationRates(Device device, nvml::Utilisation* value) {
  return reading(device, "busy", &value->gpu);
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Device device, std::uint64_t* value) {
  return reading(device, "reasons", value);
}
int nvmlDeviceGetMemoryInfo(Device device, nvml::MemoryV1* memory) {
  const int status = reading(device, "total", &memory->total) | reading(device, "used", &memory->used);
  memory->used += std::uint64_t{400} << 20;  // what the driver reserves
  return status;
}

#ifndef OLD_DRIVER
int nvmlDeviceGetMemoryInfo_v2(Device device, nvml::MemoryV2* memory) {
  return memory->version != 0x02000028
             ? 25
             : reading(device, "total", &memory->total) | reading(device, "used", &memory->used);
}
// It rises at the steady rate in counter_w.
int nvmlDeviceGetTotalEnergyConsumption(Device device, std::uint64_t* millijoules) {
  double watts = 0;
  const int status = reading(device, "counter_w", &watts);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now().time_since_epoch();
  *millijoules = 1000 + static_cast<std::uint64_t>(watts * time.count());
  return status;
}
int nvmlDeviceGetFieldValues(Device device, int count, nvml::Field* fields) {
  for (int i = 0; i < count; ++i) {
    fields[i].type = 3;
    fields[i].status = reading(device, ("field" + std::to_string(fields[i].id)).c_str(), &fields[i].value);
  }
  return 0;
}
int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, nvml::Process* list) {
  return processes(device, "compute", count, list);
}
// Lines of: pid percent.
int nvmlDeviceGetProcessUtilization(Device device, nvml::ProcessWork* list, unsigned* count, std::uint64_t /*since*/) {
  std::ifstream file = file_of(device, "work");
  if (!file) return kUnsupported;
  for (*count = 0; file >> list[*count].pid >> list[*count].busy_percent;) ++*count;
  return *count > 0 ? 0 : nvml::kNotFound;
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Device device, unsigned* count, nvml::Process* list) {
  return processes(device, "graphics", count, list);
}
#endif
}
