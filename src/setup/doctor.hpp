#pragma once

#include "figures/energy.hpp"
#include "lab/lab.hpp"

namespace tokdyno {

struct SensorReport {
  SensorInfo info;
  SensorSample latest;
  std::optional<Energy> energy;  // over the watch
};
BOOST_DESCRIBE_STRUCT(SensorReport, (), (info, latest, energy))

// What this machine can measure.
struct Diagnosis {
  Hardware hardware;
  std::string machine;
  std::vector<SensorReport> sensors;
  std::string watch_started;
  double watch_s = 0;
  double sampler_cpu_percent = 0;
  std::map<std::string, MaybeText> programs;
  Strings servers;
  std::string lab;
  std::string settings;
  bool hosted_model = false;
  Strings missing;  // with how to get each
};
BOOST_DESCRIBE_STRUCT(Diagnosis, (),
                      (hardware, machine, sensors, watch_started, watch_s, sampler_cpu_percent, programs, servers, lab,
                       settings, hosted_model, missing))

// Watches the sensors for `seconds`, as a run would.
Diagnosis diagnose(const Lab& lab, double seconds);

}  // namespace tokdyno
