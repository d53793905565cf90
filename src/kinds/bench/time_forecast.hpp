#pragma once

#include <cstdint>

namespace tokdyno {

// Foresees how long the deeper points of a ladder will take, from the work so far. It takes the time to read a token to
// grow in a straight line with the depth.
struct TimeForecast {
  double seconds_per_token = 0;      // to read one, into an empty context
  double growth_per_token = 0;       // what each token in the context adds to that
  double round_seconds = 0;          // both tests once, with an empty context
  bool rereads_the_context = false;  // the server keeps no cache
  bool knows_the_growth = false;

  [[nodiscard]] double seconds_per_token_at(double depth) const { return seconds_per_token + growth_per_token * depth; }

  [[nodiscard]] double to_read(std::int64_t from, std::int64_t to) const {
    const auto start = static_cast<double>(rereads_the_context ? 0 : from);
    const auto end = static_cast<double>(to);
    return (end - start) * seconds_per_token_at((start + end) / 2);
  }

  [[nodiscard]] double for_a_round(std::int64_t depth) const {
    const double slowdown =
        seconds_per_token > 0 ? seconds_per_token_at(static_cast<double>(depth)) / seconds_per_token : 1;
    return round_seconds * slowdown + (rereads_the_context ? 2 * to_read(0, depth) : 0);
  }

  // The time to go on from one depth to another, and to sample that one.
  [[nodiscard]] double for_a_point(std::int64_t from, std::int64_t to, int rounds) const {
    // Finding the exact depth takes a few prompts, which cost next to nothing only where they are cached.
    const double readings = rereads_the_context ? 4 : 1;
    return readings * to_read(from, to) + rounds * for_a_round(to);
  }

  void note_reading(std::int64_t from, std::int64_t to, double seconds) {
    if (to <= from) return;
    const double middle = static_cast<double>(from + to) / 2;
    const double measured = seconds / static_cast<double>(to - from);
    growth_per_token = measured > seconds_per_token ? (measured - seconds_per_token) / middle : 0;
    knows_the_growth = true;
  }
};

}  // namespace tokdyno
