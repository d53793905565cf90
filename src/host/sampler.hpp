#pragma once

#include "host/engine_processes.hpp"
#include "host/sensors/sensor.hpp"

namespace tokdyno {

// Reads every sensor, and the engine's memory, every 100 ms on a thread of its own. A sensor that hangs leaves a gap
// in the samples, and holds up nothing else.
class Sampler {
 public:
  // Times count from `origin`. Takes each sensor's idle reading and first sample before it returns.
  Sampler(const Sensors& sensors, Nanos origin);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  // Tells the sampler whose memory to read. Call it again when the engine has loaded a model, since its processes
  // change then.
  void follow_engine(const EngineRoot& engine);
  // Takes a sample with every costly reading, and waits for it.
  void sample_now();
  // The temperature of the hottest GPU at the latest sample, in °C.
  [[nodiscard]] Count hottest_gpu() const;

  // Ends with a sample later than anything that was timed, and hands over all that it saw.
  void finish(std::vector<SensorInfo>& infos, Raw& raw);

 private:
  class Work;
  void stop();

  std::shared_ptr<Work> work_;  // shared with the thread, which outlives this object if it hangs
  std::thread thread_;
};

}  // namespace tokdyno
