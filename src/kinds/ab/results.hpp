#pragma once

#include <array>

#include "figures/stats.hpp"
#include "record/run.hpp"

namespace tokdyno {

// A turn is one side answering a prompt or two. A block is four turns, ABBA or BAAB, which cancels a steady drift and
// the gain or loss from going first.
inline constexpr int kTurnsInABlock = 4;
// The rows of the two sides' requests, and also the verdicts that name a winner.
inline constexpr std::string_view kSideA = "a";
inline constexpr std::string_view kSideB = "b";
inline constexpr std::array kAbSides{kSideA, kSideB};
inline constexpr std::string_view kTooClose = "too-close";

// What the derivation reads of Run::settings.
struct AbSettings {
  double precision = 0;
  std::string stop_by;         // the metric whose interval ends the run
  std::string order;           // a letter for each turn. A request's `round` is the number of its turn
  std::vector<Run> sides;      // the conditions of A and of B
  std::optional<bool> steady;  // whether the GPU had stopped warming when the timing began
  MaybeText failed_side;
};
BOOST_DESCRIBE_STRUCT(AbSettings, (), (precision, stop_by, order, sides, steady, failed_side))

// B ÷ A, with its 95% interval.
struct AbRatio {
  double estimate = 0;
  Figure low;
  Figure high;

  [[nodiscard]] bool within(double precision) const { return low && high && *high / estimate - 1 <= precision; }
  // kSideA, kSideB or kTooClose.
  [[nodiscard]] std::string_view verdict(bool higher_is_better) const;
};
BOOST_DESCRIBE_STRUCT(AbRatio, (), (estimate, low, high))

struct AbRow {
  std::string name;  // the metric
  Figure a;
  Figure b;
  AbRatio ratio;
  std::string verdict;
  std::int64_t blocks = 0;
};
BOOST_DESCRIBE_STRUCT(AbRow, (), (name, a, b, ratio, verdict, blocks))

// Null where the run could not measure that metric.
const AbRow* find_metric(const Run& run, std::string_view metric);

// An interval for the mean of independent normal values. It holds at 95% however often one looks at it, and whenever
// one stops: it is the set of means that a mixture of t statistics has not refuted (Lai, 1976). Null below four values.
std::optional<Interval> anytime_interval(std::span<const double> values);
// `log_ratios` has the logarithm of B ÷ A in each block.
std::optional<AbRatio> ratio_of_blocks(const Values& log_ratios);
// The ratio that decides whether a run may stop. The metric cannot be energy, whose samples come only at the end.
std::optional<AbRatio> ab_ratio_so_far(const Raw& raw, std::string_view metric);

}  // namespace tokdyno
