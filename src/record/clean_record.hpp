#pragma once

#include "record/redact.hpp"
#include "record/run.hpp"

namespace tokdyno {

// Cleans every outside text of a run's conditions and raw data. True if it changed one that a check or a row could
// quote, so that the run must be derived again.
bool clean_record(Run& run, Raw& raw, Redactor redactor);

// Returns the run as the terminal shows it: its keys are hidden, and all else is kept.
Run with_keys_masked(const Run& run);

}  // namespace tokdyno
