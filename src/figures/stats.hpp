#pragma once

#include "base/time.hpp"
#include "formats/codec.hpp"

namespace tokdyno {

using Values = std::vector<double>;

// Percentiles are null until the sample can bear them: 64 values for p90, 130 for p95, 662 for p99.
struct Spread {
  double mean = 0;
  double median = 0;
  double min = 0;
  double max = 0;
  Figure p90;
  Figure p95;
  Figure p99;
};
BOOST_DESCRIBE_STRUCT(Spread, (), (mean, median, min, max, p90, p95, p99))

inline Figure median_of(const std::optional<Spread>& spread) { return spread ? Figure(spread->median) : std::nullopt; }
inline Figure least_of(const std::optional<Spread>& spread) { return spread ? Figure(spread->min) : std::nullopt; }
inline Figure greatest_of(const std::optional<Spread>& spread) { return spread ? Figure(spread->max) : std::nullopt; }

// A 95% confidence interval.
struct Interval {
  double low = 0;
  double high = 0;
};
BOOST_DESCRIBE_STRUCT(Interval, (), (low, high))

// Each of these statistics is null where there are too few values.
Figure mean_of(std::span<const double> values);
Figure sd_of(std::span<const double> values);
std::optional<Spread> spread_of(Values values);
std::optional<Interval> interval_of_mean(std::span<const double> values);
// The confidence interval of the ratio of geometric means, b ÷ a, by Welch's method.
std::optional<Interval> interval_of_ratio(Values a, Values b);

// Returns top ÷ bottom, which is null unless both are known and the divisor is positive.
template <class Top, class Bottom>
Figure divide(const Top& top, const Bottom& bottom) {
  const Figure dividend(top);
  const Figure divisor(bottom);
  return dividend && divisor && *divisor > 0 ? Figure(*dividend / *divisor) : std::nullopt;
}

// Tokens, or characters, a second.
inline Figure per_second(const Count& amount, const Count& time) {
  return time ? divide(amount, to_seconds(*time)) : std::nullopt;
}

inline Figure in_ms(const Count& time) { return time ? Figure(to_ms(*time)) : std::nullopt; }

// The known values of `get` over `items`.
template <class Items, class Get>
Values collect(const Items& items, Get get) {
  Values values;
  for (const auto& item : items) {
    if (const Figure value(std::invoke(get, item)); value) values.push_back(*value);
  }
  return values;
}

}  // namespace tokdyno
