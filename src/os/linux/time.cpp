#include "os/time.hpp"

#include <time.h>

namespace tokdyno {
namespace {

std::optional<Nanos> read_clock(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

Nanos now() { return *read_clock(CLOCK_MONOTONIC); }
Nanos wall_now() { return *read_clock(CLOCK_REALTIME); }
Nanos thread_cpu_time() { return *read_clock(CLOCK_THREAD_CPUTIME_ID); }

std::optional<Nanos> process_cpu_time(int pid) {
  clockid_t clock{};
  if (clock_getcpuclockid(pid, &clock) != 0) return std::nullopt;
  return read_clock(clock);
}

}  // namespace tokdyno
