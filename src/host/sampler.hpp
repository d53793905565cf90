#pragma once

#include <atomic>
#include <thread>

#include "host/sensor.hpp"

namespace tokdyno {

// Reads every sensor, and the engine's memory, every 100 ms on a thread of its own.
class Sampler {
 public:
  // Times count from `origin`. Takes each sensor's idle reading and first sample before it returns.
  Sampler(Sensors& sensors, Nanos origin);

  void follow_engine(int pid) { engine_ = pid; }
  // The engine's processes change when it loads a model.
  void look_again() { look_again_ = true; }
  // In °C, at the latest sample.
  [[nodiscard]] Count hottest_gpu() const { return hottest_ > 0 ? Count(hottest_) : std::nullopt; }

  // Ends with a sample later than anything that was timed, and hands over all that it saw.
  void finish(std::vector<SensorInfo>& infos, Raw& raw);
  // After finish().
  [[nodiscard]] Nanos cpu_time() const { return cpu_time_; }

 private:
  void run(const std::stop_token& stop);
  void take_samples(bool thorough);
  void find_engine();

  Sensors& sensors_;
  Nanos origin_;
  std::vector<SensorInfo> infos_;
  Raw samples_;
  std::vector<int> pids_;
  Nanos cpu_time_ = 0;
  std::atomic<std::int64_t> hottest_ = 0;
  std::atomic<int> engine_ = 0;
  std::atomic<bool> look_again_ = false;
  std::jthread thread_;
};

}  // namespace tokdyno
