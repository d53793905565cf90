#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

struct LatencyOptions {
  MaybeText prompt;  // in place of ours
  int runs = 5;
  std::string power_log;
  std::string model;
  bool unload_after = false;  // so that the next model has the machine to itself
  // Called as each timed request ends.
  std::function<void(const Request&, const std::string& model)> on_request;
};

Outcome measure_latency(Guard& guard, const Target& target, const LatencyOptions& latency);

}  // namespace tokdyno
