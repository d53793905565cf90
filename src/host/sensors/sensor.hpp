#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "os/user.hpp"
#include "record/hardware.hpp"

namespace tokdyno {

struct GpuProcess {
  int pid = 0;
  Count bytes;
  bool graphics = false;  // it draws, whatever else it does

  // A Vulkan engine is listed as graphics too, but holds more than this.
  static constexpr std::int64_t kLargestDesktopProcess = kGiB;
  // Vulkan opens every GPU to list it. Less than this is no model.
  static constexpr std::int64_t kLeastUse = 32 * kMiB;
  [[nodiscard]] bool only_opened_it() const { return graphics && bytes && *bytes < kLeastUse; }
  [[nodiscard]] bool is_desktop() const { return graphics && bytes < kLargestDesktopProcess; }
};

// How much of the time a process kept a GPU at work.
struct GpuWork {
  int pid = 0;
  double share = 0;
};

// A GPU or a CPU package. A reading that the device cannot give is null. Use it through ask_sensor().
class Sensor {
 public:
  virtual ~Sensor() = default;

  SensorInfo info;
  std::optional<Gpu> gpu;
  std::string maker;            // "NVIDIA", "AMD" or "Intel"
  bool knows_its_model = true;  // false where gpu->model is only the maker and a PCI id
  std::string selector;  // what picks this GPU in its maker's variable, such as CUDA_VISIBLE_DEVICES; never published
  // Whether the device's memory figure includes what no listed process holds: a Windows desktop's share, or the
  // driver's.
  bool has_baseline = false;

  // A costly reading is left out of most samples, unless they are to be `thorough`.
  virtual SensorSample read(bool thorough) = 0;
  // Lists the processes that use the device, or returns null if it cannot. A source may leave out all but `wanted`,
  // unless that is empty.
  virtual std::optional<std::vector<GpuProcess>> processes(const std::vector<int>& /*wanted*/) { return std::nullopt; }
  // Says how much each process has worked on the device since a wall time, or returns null if the device does not tell.
  virtual std::optional<std::vector<GpuWork>> work_since(Nanos /*wall*/) { return std::nullopt; }
  virtual MaybeText pcie() { return std::nullopt; }
  virtual Figure power_limit_w() { return std::nullopt; }
  // Brings `gpu` up to date, since a power limit can change, and a card that slept could not be asked for it.
  virtual void refresh() {
    if (const Figure limit = power_limit_w()) gpu->power_limit_w = limit;
  }

  std::mutex in_use;               // held for each call
  std::atomic<bool> hung = false;  // a call was given up, and has not returned
};

inline constexpr Nanos kSensorPatience = 2 * kSecond;

// Runs `work` on a thread of its own, and gives up on it after `patience`. A driver's call can hang for good, so
// `work` must own all that it uses.
template <class Work>
std::optional<std::invoke_result_t<Work>> unless_it_hangs(Work work, Nanos patience) {
  std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
  auto result = task.get_future();
  std::thread worker(std::move(task));
  if (result.wait_for(std::chrono::nanoseconds(patience)) != std::future_status::ready) {
    worker.detach();
    return std::nullopt;
  }
  worker.join();
  return result.get();
}

// The result of `question(sensor)`; null where the sensor hangs.
template <class Question>
std::optional<std::invoke_result_t<Question, Sensor&>> ask_sensor(const std::shared_ptr<Sensor>& sensor,
                                                                  Question question) {
  if (sensor->hung) return std::nullopt;
  const auto ask = [sensor, question] {
    const std::lock_guard lock(sensor->in_use);
    auto answer = question(*sensor);
    sensor->hung = false;
    return answer;
  };
  auto answer = unless_it_hangs(ask, kSensorPatience);
  if (!answer) sensor->hung = true;
  return answer;
}

struct Sensors {
  std::vector<std::shared_ptr<Sensor>> all;  // GPUs first
  Strings missing;                           // what cannot be read here, and how to get it

  [[nodiscard]] bool has_gpu() const { return !all.empty() && all.front()->gpu; }
  [[nodiscard]] std::size_t gpu_count() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(all, [](const auto& sensor) { return sensor->gpu.has_value(); }));
  }
};

Sensors find_sensors();
// Reads each GPU's power limit again, since it may have been set after the sensors were found.
void refresh_power_limits(Sensors& sensors);

// Where sensors come from, such as one maker's driver.
struct SensorSource {
  void (*find)(Sensors& found);
};
std::span<const SensorSource* const> sensor_sources();

}  // namespace tokdyno
