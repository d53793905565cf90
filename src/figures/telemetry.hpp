#pragma once

#include "figures/energy.hpp"

namespace tokdyno {

// Fills in `telemetry` and `throttled` from the samples of the timed windows.
void summarise_telemetry(Run& run, const Raw& raw, const Traces& traces, const Windows& timed);

}  // namespace tokdyno
