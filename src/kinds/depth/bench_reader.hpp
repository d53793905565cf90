#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

// Runs llama-bench, whose command must ask for --progress and for JSON or JSON lines, and files its tests. Throws
// Abandoned unless it ends well after that many.
void run_llama_bench(Recording& recording, const Command& command, std::size_t tests);

}  // namespace tokdyno
