#pragma once

#include "record/run.hpp"

namespace tokdyno {

// Adds the checks that set a run's figures against a second witness: the machine, the server's clock, and the run
// itself. It is for llama-bench's tests, and for requests that went one at a time.
void check_witnesses(Run& run, const Raw& raw);

// Turns a failure into a warning, for a protocol to which the check matters less.
Check as_warning(Check check);

}  // namespace tokdyno
