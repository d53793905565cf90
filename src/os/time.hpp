#pragma once

#include <chrono>
#include <optional>
#include <thread>

#include "base/time.hpp"

namespace tokdyno {

// The monotonic clock, on which every measurement is taken.
Nanos now();
// The time since 1970. It can jump, so it only dates things.
Nanos wall_now();
Nanos thread_cpu_time();
// The CPU time of all of a process's threads, also those that have ended. Null where there is no such process.
std::optional<Nanos> process_cpu_time(int pid);

inline void sleep_for(Nanos time) { std::this_thread::sleep_for(std::chrono::nanoseconds(time)); }

}  // namespace tokdyno
