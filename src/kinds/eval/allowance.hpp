#pragma once

#include "record/run.hpp"

namespace tokdyno {

struct SpeedPoint {
  std::int64_t depth = 0;
  double tok_s = 0;
};
BOOST_DESCRIBE_STRUCT(SpeedPoint, (), (depth, tok_s))
// A curve's points are sorted by rising depth. A curve is never empty.
using SpeedCurve = std::vector<SpeedPoint>;

// Interpolates linearly between the curve's points. Outside them, the speed is that of the nearest point.
double speed_at(const SpeedCurve& curve, std::int64_t depth);

// The measured speeds that turn a task's time into its allowance, which is the number of tokens that it may generate.
struct Speeds {
  std::string run;
  std::string source;  // the run's protocol family
  std::optional<bool> throttled;
  SpeedCurve prompt;
  SpeedCurve generation;
};
BOOST_DESCRIBE_STRUCT(Speeds, (), (run, source, throttled, prompt, generation))

// Null unless the run is a valid ladder or chat run that has both speeds.
std::optional<Speeds> speeds_of(const Run& run);

// The time left to one attempt at one task.
class Ledger {
 public:
  Ledger(const Speeds& speeds, double seconds, Count context)
      : speeds_(speeds), seconds_left_(seconds), context_(context) {}

  // The tokens that the next request may generate. A task's first prompt is charged in full, whatever was cached.
  [[nodiscard]] std::int64_t allowance(std::int64_t prompt, std::int64_t cached) const;
  // An upper bound on allowance(), for a prompt that is only known to have at least this length.
  [[nodiscard]] std::int64_t most(std::int64_t least_prompt) const;
  void charge(const MeteredStep& step);

  [[nodiscard]] bool spent() const { return spent_; }
  [[nodiscard]] double seconds_left() const { return seconds_left_; }

 private:
  [[nodiscard]] std::int64_t tokens_in(std::int64_t prompt, double seconds, double tok_s) const;
  [[nodiscard]] double seconds_to_read(std::int64_t prompt, std::int64_t cached) const;

  const Speeds& speeds_;
  double seconds_left_;
  Count context_;
  bool is_first_request_ = true;
  bool spent_ = false;
};

}  // namespace tokdyno
