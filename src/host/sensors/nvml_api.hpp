#pragma once

// The few NVML types that we use, declared from NVIDIA's API reference so that no NVIDIA file is needed to build.

#include <cstdint>

namespace tokdyno::nvml {

using Device = void*;

inline constexpr int kSuccess = 0;
inline constexpr int kNotFound = 6;
inline constexpr int kNoDriver = 9;
inline constexpr int kVersionMismatch = 18;

inline constexpr unsigned kSmClock = 1;
inline constexpr unsigned kMemoryClock = 2;

// Hardware slowdown, software thermal, hardware thermal and power brake. The power limit, 0x4, is not throttling.
inline constexpr std::int64_t kThrottleMask = 0xE8;

inline constexpr unsigned kInstantPowerField = 186;
inline constexpr unsigned kFirstSlowdownField = 269;  // then 270 and 271

struct MemoryV1 {
  std::uint64_t total, free, used;
};

// Unlike version 1, `used` leaves out what the driver reserves.
struct MemoryV2 {
  unsigned version = 0x02000028;
  std::uint64_t total = 0, reserved = 0, free = 0, used = 0;
};

struct Temperature {
  unsigned version = 0x0100000C;
  unsigned sensor = 0;
  int celsius = 0;
};

struct Utilisation {
  unsigned gpu, memory;
};

struct Process {
  unsigned pid;
  std::uint64_t bytes;  // all ones where unknown
  unsigned gpu_instance, compute_instance;
};

struct ProcessWork {
  unsigned pid;
  std::uint64_t wall_us;
  unsigned busy_percent, memory_percent, encoder_percent, decoder_percent;
};

struct Field {
  unsigned id, scope;
  std::int64_t timestamp, latency_us;
  unsigned type;  // 1 is unsigned int, 2 to 4 are 64 bits wide
  int status;
  std::uint64_t value;
};

}  // namespace tokdyno::nvml
