#pragma once

#include "figures/request.hpp"
#include "record/run.hpp"

namespace tokdyno {

struct Window {
  Nanos start = 0;
  Nanos end = 0;
};
// Spans of time that are in order and do not overlap.
using Windows = std::vector<Window>;

// Sorts the windows, and joins those that overlap.
Windows merged(Windows windows);
Windows windows_of(const Requests& requests);
Nanos length_of(const Windows& windows);
bool within(const Windows& windows, Nanos time);

struct Energy {
  double joules = 0;
  double seconds = 0;
  std::string scope;
  std::string method;   // "counter" or "integrated"
  Figure integrated_j;  // the power samples' account, to set against the counter's
  Figure busy_mean_w;   // the mean of the samples at 50% utilisation or more
};
BOOST_DESCRIBE_STRUCT(Energy, (), (joules, seconds, scope, method, integrated_j, busy_mean_w))

// The energy figures of a row. Power and tokens per joule are the GPUs' alone.
struct Efficiency {
  Figure power_w;
  Figure tokens_per_joule;
  Figure cpu_power_w;
  std::optional<Energy> gpu_energy;
  std::optional<Energy> cpu_energy;
};
BOOST_DESCRIBE_STRUCT(Efficiency, (), (power_w, tokens_per_joule, cpu_power_w, gpu_energy, cpu_energy))

// A run's sensor samples, sorted out by sensor.
class Traces {
 public:
  struct Trace {
    const SensorInfo* info;
    std::vector<const SensorSample*> samples;
    Figure most_watts;      // that the device can draw; null where `believed`
    bool believed = false;  // in a run of method 1, no reading is impossible and no gap counts

    // Returns the sample's power, or null if that reading is impossible.
    [[nodiscard]] Figure watts(const SensorSample& sample) const;
    // Whether a second of the windows went by with no reading of `field`.
    [[nodiscard]] bool has_gap(Count SensorSample::* field, const Windows& windows) const;
  };

  // A GPU counts if the engine is on it or, where that is not known, if it was busy in the `timed` windows.
  Traces(const Run& run, const Raw& raw, const Windows& timed);

  [[nodiscard]] const std::vector<Trace>& gpus_in_use() const { return gpus_; }
  [[nodiscard]] Efficiency efficiency(const Windows& windows, const Count& tokens) const;

 private:
  std::vector<Trace> gpus_;
  std::vector<Trace> cpus_;
};

// Adds up the sensors' energy over the windows. The result is null unless every sensor can account for them, since a
// part would pass for the whole.
std::optional<Energy> energy_of(const std::vector<Traces::Trace>& traces, const Windows& windows);

// A quantity known at some times, and taken as straight between them.
struct CurvePoint {
  Nanos at = 0;
  double value = 0;
};
// The joules under a curve of watts; null unless the curve covers the windows with no gap longer than `longest_gap`.
Figure integrate(const std::vector<CurvePoint>& watts, const Windows& windows, Nanos longest_gap);

}  // namespace tokdyno
