#pragma once

#include "figures/stats.hpp"

namespace tokdyno {

// Our figures set against a scripted server's log of when it really sent each token.
struct Calibration {
  std::int64_t streams = 0;
  std::int64_t requests = 0;
  bool kernel_stamps = false;
  std::optional<Spread> ttft_error_ms;  // absolute
  std::optional<Spread> tpot_error_percent;
  Figure cpu_us_per_token;
};
BOOST_DESCRIBE_STRUCT(Calibration, (),
                      (streams, requests, kernel_stamps, ttft_error_ms, tpot_error_percent, cpu_us_per_token))

Calibration calibrate(std::int64_t streams);

}  // namespace tokdyno
