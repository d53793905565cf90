#include <dlfcn.h>

#include <array>

#include "figures/stats.hpp"
#include "host/sensors/nvml_api.hpp"
#include "host/sensors/sensor.hpp"
#include "os/files.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// Drivers differ in the functions they have, so each is looked up by itself.
class Nvml {
 public:
  Nvml() {
    for (const char* name : {"libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1"}) {
      if (library_ == nullptr) library_ = dlopen(name, RTLD_NOW);
    }
    if (library_ != nullptr) status_ = call("nvmlInit_v2");
  }

  [[nodiscard]] bool loaded() const { return library_ != nullptr; }
  [[nodiscard]] int status() const { return status_; }

  template <class... Args>
  int call(const char* name, Args... args) const {
    auto* function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
    return function != nullptr ? function(args...) : -1;
  }

  template <class T, class... Args>
  std::optional<T> get(const char* name, Args... args) const {
    T value{};
    return call(name, args..., &value) == nvml::kSuccess ? std::optional(value) : std::nullopt;
  }

  template <class... Args>
  MaybeText text(const char* name, Args... args) const {
    std::array<char, 97> buffer{};
    return call(name, args..., buffer.data(), 96U) == nvml::kSuccess ? MaybeText(buffer.data()) : std::nullopt;
  }

 private:
  void* library_ = nullptr;
  int status_ = -1;
};

Count field_value(const nvml::Field& field) {
  // NVML's value types from 1 to 4 are its integers, of which only the first is 32 bits wide.
  constexpr unsigned kUnsignedInt = 1;
  constexpr unsigned kLastIntegerType = 4;
  if (field.status != nvml::kSuccess || field.type < kUnsignedInt || field.type > kLastIntegerType) return std::nullopt;
  return static_cast<std::int64_t>(field.type == kUnsignedInt ? field.value & 0xFFFFFFFF : field.value);
}

class NvidiaGpu final : public Sensor {
 public:
  NvidiaGpu(const Nvml& nvml, nvml::Device device) : nvml_(nvml), device_(device) {
    Gpu card{.model = nvml.text("nvmlDeviceGetName", device).value_or("NVIDIA GPU"),
             .driver = nvml.text("nvmlSystemGetDriverVersion"),
             .max_clock_mhz = count("nvmlDeviceGetMaxClockInfo", nvml::kSmClock)};
    if (const auto cuda = nvml.get<int>("nvmlSystemGetCudaDriverVersion")) {
      card.runtime = fmt::format("CUDA {}.{}", *cuda / 1000, *cuda % 1000 / 10);
    }
    card.power_limit_w = power_limit_w();
    const Count clock = count("nvmlDeviceGetApplicationsClock", nvml::kSmClock);
    if (clock && clock < count("nvmlDeviceGetDefaultApplicationsClock", nvml::kSmClock)) card.clock_cap_mhz = clock;
    const auto memory = read_memory();
    if (memory) card.memory_bytes = static_cast<std::int64_t>(memory->total);
    card.unified_memory =
        !memory && (contains(card.model, "GB10") || contains(card.model, "Orin") || contains(card.model, "Thor"));
    has_baseline = !nvml.get<nvml::MemoryV2>("nvmlDeviceGetMemoryInfo_v2", device) ||
                   count("nvmlDeviceGetDisplayActive") == 1 || is_folder("/usr/lib/wsl");
    maker = "NVIDIA";
    selector = nvml.text("nvmlDeviceGetUUID", device).value_or("");
    info = {.name = card.model,
            .source = "NVML",
            .scope = card.unified_memory ? "chip" : "board",
            .throttle_mask = nvml::kThrottleMask};
    gpu = std::move(card);
  }

  SensorSample read(bool thorough) override {
    SensorSample sample;
    const bool full = thorough || now() >= slow_readings_due_;
    if (full) slow_readings_due_ = now() + kSecond;
    if (thorough || now() >= counter_due_) read_counter(sample);
    sample.at_ns = now();
    read_fields(sample, full);
    if (!sample.power_mw) sample.power_mw = count("nvmlDeviceGetPowerUsage");
    const auto temperature = nvml_.get<nvml::Temperature>("nvmlDeviceGetTemperatureV", device_);
    sample.temperature_c = temperature ? temperature->celsius : count("nvmlDeviceGetTemperature", 0U);
    sample.clock_mhz = count("nvmlDeviceGetClockInfo", nvml::kSmClock);
    if (full) sample.memory_clock_mhz = count("nvmlDeviceGetClockInfo", nvml::kMemoryClock);
    if (const auto busy = nvml_.get<nvml::Utilisation>("nvmlDeviceGetUtilizationRates", device_))
      sample.busy_percent = busy->gpu;
    if (const auto memory = read_memory()) sample.memory_bytes = static_cast<std::int64_t>(memory->used);
    auto bits = nvml_.get<std::int64_t>("nvmlDeviceGetCurrentClocksEventReasons", device_);
    sample.throttle_bits = bits ? bits : nvml_.get<std::int64_t>("nvmlDeviceGetCurrentClocksThrottleReasons", device_);
    return sample;
  }

  std::optional<std::vector<GpuProcess>> processes(const std::vector<int>& /*wanted*/) override {
    std::vector<GpuProcess> found;
    for (const bool graphics : {true, false}) {
      std::array<nvml::Process, 256> listed{};
      unsigned size = listed.size();
      const char* name =
          graphics ? "nvmlDeviceGetGraphicsRunningProcesses_v3" : "nvmlDeviceGetComputeRunningProcesses_v3";
      if (nvml_.call(name, device_, &size, listed.data()) != nvml::kSuccess) {
        if (graphics) continue;
        return std::nullopt;
      }
      for (const nvml::Process& process : std::span(listed).first(std::min<std::size_t>(size, listed.size()))) {
        const auto pid = static_cast<int>(process.pid);
        if (std::ranges::count(found, pid, &GpuProcess::pid) > 0) continue;
        constexpr std::uint64_t kUnknownBytes = ~std::uint64_t{0};
        const Count bytes = process.bytes == kUnknownBytes ? std::nullopt : Count(process.bytes);
        found.push_back({pid, bytes, graphics});
      }
    }
    return found;
  }

  std::optional<std::vector<GpuWork>> work_since(Nanos wall) override {
    std::vector<nvml::ProcessWork> samples(1024);
    auto size = static_cast<unsigned>(samples.size());
    const auto since_us = static_cast<std::uint64_t>(wall / kMicrosecond);
    const int status = nvml_.call("nvmlDeviceGetProcessUtilization", device_, samples.data(), &size, since_us);
    if (status == nvml::kNotFound) return std::vector<GpuWork>();
    if (status != nvml::kSuccess) return std::nullopt;
    std::map<int, Values> percents;
    for (const nvml::ProcessWork& sample : std::span(samples).first(std::min<std::size_t>(size, samples.size())))
      percents[static_cast<int>(sample.pid)].push_back(sample.busy_percent);
    std::vector<GpuWork> work;
    work.reserve(percents.size());
    for (const auto& [pid, values] : percents) work.push_back({pid, *mean_of(values) / 100});
    return work;
  }

  Figure power_limit_w() override { return divide(count("nvmlDeviceGetEnforcedPowerLimit"), 1000); }

  MaybeText pcie() override {
    const Count generation = count("nvmlDeviceGetCurrPcieLinkGeneration");
    const Count width = count("nvmlDeviceGetCurrPcieLinkWidth");
    if (!generation || !width || gpu->unified_memory) return std::nullopt;
    return fmt::format("Gen{} x{}", *generation, *width);
  }

 private:
  template <class... Args>
  Count count(const char* name, Args... args) const {
    return nvml_.get<unsigned>(name, device_, args...);
  }

  [[nodiscard]] std::optional<nvml::MemoryV1> read_memory() const {
    const auto newer = nvml_.get<nvml::MemoryV2>("nvmlDeviceGetMemoryInfo_v2", device_);
    const auto memory = newer ? nvml::MemoryV1{newer->total, newer->free, newer->used}
                              : nvml_.get<nvml::MemoryV1>("nvmlDeviceGetMemoryInfo", device_);
    return memory && memory->total > 0 ? memory : std::nullopt;
  }

  // On an H100 this one call keeps a core busy for 4 ms. It is made as often as 0.1% of a core allows, and the power
  // samples show how the energy was spread in between.
  void read_counter(SensorSample& sample) {
    const Nanos before = thread_cpu_time();
    const auto millijoules = nvml_.get<std::int64_t>("nvmlDeviceGetTotalEnergyConsumption", device_);
    if (millijoules) sample.energy_uj = *millijoules * 1000;
    counter_due_ = now() + std::min(4 * kSecond, 1000 * (thread_cpu_time() - before)) - kSampleInterval;
  }

  void read_fields(SensorSample& sample, bool full) const {
    std::array<nvml::Field, 4> fields{};
    fields[0] = {.id = nvml::kInstantPowerField, .status = -1};
    for (unsigned i = 1; i < fields.size(); ++i) fields[i] = {.id = nvml::kFirstSlowdownField + i - 1, .status = -1};
    if (nvml_.call("nvmlDeviceGetFieldValues", device_, full ? 4 : 1, fields.data()) != nvml::kSuccess) return;
    sample.power_mw = field_value(fields[0]);
    for (const nvml::Field& field : std::span(fields).subspan(1)) {
      if (const Count time = field_value(field)) sample.slowdown_ns = sample.slowdown_ns.value_or(0) + *time;
    }
  }

  const Nvml& nvml_;
  nvml::Device device_;
  Nanos counter_due_ = 0;
  Nanos slow_readings_due_ = 0;
};

std::string_view advice_on_nvml_error(int status) {
  if (status == nvml::kNoDriver) return "The driver is not loaded.";
  if (status == nvml::kVersionMismatch) return "The driver was upgraded: reboot.";
  return "See whether nvidia-smi works.";
}

void find_nvidia_gpus(Sensors& found) {
  static const Nvml nvml;
  if (!nvml.loaded()) {
    found.missing.emplace_back(
        "NVIDIA GPUs: libnvidia-ml.so.1 is absent. It comes with the driver; a container needs --gpus all.");
    return;
  }
  if (nvml.status() != nvml::kSuccess) {
    found.missing.push_back(fmt::format("NVIDIA GPUs: NVML did not start (error {}). {}", nvml.status(),
                                        advice_on_nvml_error(nvml.status())));
    return;
  }
  for (unsigned index = 0; index < nvml.get<unsigned>("nvmlDeviceGetCount_v2").value_or(0); ++index) {
    if (const auto device = nvml.get<nvml::Device>("nvmlDeviceGetHandleByIndex_v2", index)) {
      found.all.push_back(std::make_unique<NvidiaGpu>(nvml, *device));
    }
  }
}

}  // namespace

extern const SensorSource kNvidiaGpus{find_nvidia_gpus};

}  // namespace tokdyno
