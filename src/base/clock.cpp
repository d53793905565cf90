#include "base/clock.hpp"

#include <array>
#include <chrono>
#include <ctime>
#include <thread>

namespace tokdyno {
namespace {

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

Nanos now() { return read_clock(CLOCK_MONOTONIC); }
Nanos wall_now() { return read_clock(CLOCK_REALTIME); }
Nanos thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
std::optional<Nanos> process_cpu_time(int pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

void sleep_for(Nanos time) { std::this_thread::sleep_for(std::chrono::nanoseconds(time)); }

std::string format_utc(Nanos wall, const char* format) {
  const std::time_t seconds = wall / kSecond;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace tokdyno
