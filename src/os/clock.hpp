#pragma once

#include "base/time.hpp"

namespace tokdyno {

// The time, for code that paces itself or keeps a deadline. A test passes in a clock of its own, whose wait() only
// moves the time on, and so never sleeps. Timestamps of requests and samples always come from the real clock.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Nanos now() const = 0;
  // Throws Interrupted as soon as the user asks to stop.
  virtual void wait(Nanos time) = 0;
};

Clock& real_clock();

// A moment in the future.
class Deadline {
 public:
  Deadline(const Clock& clock, Nanos from_now) : clock_(&clock), at_(clock.now() + from_now) {}

  [[nodiscard]] Nanos time_left() const { return at_ - clock_->now(); }
  [[nodiscard]] bool has_passed() const { return time_left() < 0; }

 private:
  const Clock* clock_;
  Nanos at_;
};

}  // namespace tokdyno
