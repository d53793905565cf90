#pragma once

#include "figures/request.hpp"
#include "record/run.hpp"

namespace tokdyno {

// Warns of a long stall inside an answer, and of the same work done at very different speeds. It needs no sight of
// the machine, so it also serves for a remote server. `requests` went one at a time.
Check check_steady(const Requests& requests, const ServerInfo& server);
// Warns where the repetitions of one of llama-bench's tests ran at very different speeds.
Check check_steady(const std::deque<BenchTest>& tests);

}  // namespace tokdyno
