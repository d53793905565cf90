#pragma once

#include "analysis/energy.hpp"

namespace tokdyno {

// Derives what every measured run has, whatever its protocol: the telemetry summary, `throttled`, the reasons for
// unknown figures, and the checks on the launch and the machine. `run.results` must be filled in.
void derive_conditions(Run& run, const Raw& raw, const Traces& traces, const Windows& timed);
void check_launch(const Launch& launch, std::vector<Check>& checks);
Check check_clean_start(const Launch& launch);

}  // namespace tokdyno
