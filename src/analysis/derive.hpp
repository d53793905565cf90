#pragma once

#include "record/run.hpp"

namespace tokdyno {

// Fills in every derived field of the run (results, findings, checks, status, throttled, tags, unknown, telemetry) from
// its conditions and raw data. It reads nothing else, so anyone can repeat it.
void derive(Run& run, const Raw& raw);

Strings run_kinds();

// Whether the run may feed a headline, a ranking or an allowance.
bool counts_for_headlines(const Run& run);

}  // namespace tokdyno
