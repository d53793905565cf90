#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

// Runs llama-bench, whose command must have progress_flags() and ask for JSON or JSON lines, and stores its tests.
// Throws Abandoned unless llama-bench exits with status 0 after `tests` tests.
void run_llama_bench(Recording& recording, const Command& command, std::size_t tests);

}  // namespace tokdyno
