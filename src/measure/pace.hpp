#pragma once

#include <functional>

#include "figures/stats.hpp"
#include "os/clock.hpp"
#include "record/raw.hpp"

namespace tokdyno {

// The progress line: phase, request, speed so far and time left.
class Pace {
 public:
  explicit Pace(const Clock& clock) : clock_(clock) {}

  bool quiet = false;  // a longer job shows its own progress
  // For a run that is a part of a longer job: what stands before the phase, and the seconds that the whole job has
  // left.
  std::string prefix;
  std::function<Figure()> job_seconds_left;

  // Sets the work that is still to come, from which the time left is estimated.
  void plan(std::int64_t requests, std::int64_t max_tokens, std::int64_t prompt_tokens = 0, Nanos pauses = 0);
  // A phase of no requests is outside the plan.
  void begin_phase(std::string name, std::int64_t requests);
  void note(const Request& request);
  void show() const;

  [[nodiscard]] Figure tok_s() const { return divide(tokens_, to_seconds(decoding_)); }
  [[nodiscard]] Figure seconds_left() const;
  // Prints the speed so far and how long the rest will take, if there is a speed yet.
  void announce() const;

 private:
  const Clock& clock_;
  std::string phase_;
  std::int64_t phase_requests_ = 0;
  std::int64_t phase_done_ = 0;

  std::int64_t planned_ = 0;
  std::int64_t done_ = 0;
  std::int64_t max_tokens_ = 0;
  std::int64_t prompt_tokens_left_ = 0;
  Nanos pauses_ = 0;
  Nanos last_ended_ = clock_.now();

  std::int64_t tokens_ = 0;
  Nanos decoding_ = 0;
  Values shares_;  // of its limit that each planned answer used
  Nanos last_wait_ = 0;
  Figure prompt_tok_s_;
};

}  // namespace tokdyno
