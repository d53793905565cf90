#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tokdyno {

using Nanos = std::int64_t;

inline constexpr Nanos kMicrosecond = 1'000;
inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1'000'000'000;

constexpr double to_ms(Nanos time) { return static_cast<double>(time) / kMillisecond; }
constexpr double to_seconds(Nanos time) { return static_cast<double>(time) / kSecond; }
inline Nanos from_seconds(double seconds) { return std::llround(seconds * kSecond); }
inline Nanos from_ms(double ms) { return from_seconds(ms / 1000); }

// Writes a wall time in UTC, by a format of strftime().
std::string format_utc(Nanos wall, const char* format = "%Y-%m-%dT%H:%M:%SZ");

// Reads a length of time such as "90", "90s", "3m" or "8h". Returns its seconds, or null if it is none.
std::optional<double> seconds_in(std::string_view text);

}  // namespace tokdyno
