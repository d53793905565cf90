#pragma once

#include "analysis/stats.hpp"
#include "record/run.hpp"

namespace tokdyno {

// A block is four turns, ABBA or BAAB, which cancels a steady drift and the gain or loss from going first.
inline constexpr int kTurnsInABlock = 4;
inline constexpr std::array kAbRows{"a", "b"};

// Of the mean of independent normal values. It holds at 95% however often it is looked at, and whenever one stops:
// it is the set of means that a mixture of t statistics has not refuted (Lai, 1976). Null below four values.
std::optional<Interval> anytime_interval(std::span<const double> values);

struct AbRatio {
  double estimate = 0;
  Figure low;
  Figure high;

  [[nodiscard]] bool within(double precision) const { return low && high && *high / estimate - 1 <= precision; }
  // "a", "b" or "too-close".
  [[nodiscard]] std::string verdict(bool higher_is_better) const;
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

// B ÷ A, from the logarithm of that ratio in each block.
std::optional<AbRatio> ratio_of_blocks(const Values& log_ratios);

// A request's round is its turn, and `settings.order` has a letter for each turn. `settings.sides` has two run records.
void derive_ab(Run& run, const Raw& raw);
// By one figure of each request. For the stopping rule, which cannot wait for energy.
std::optional<AbRatio> ab_ratio_so_far(const Raw& raw, std::string_view metric);

}  // namespace tokdyno
