#include "figures/stats.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <numeric>

namespace tokdyno {
namespace {

double t_95(double degrees) { return boost::math::quantile(boost::math::students_t(degrees), 0.975); }

double size_of(std::span<const double> values) { return static_cast<double>(values.size()); }

}  // namespace

Figure mean_of(std::span<const double> values) {
  return divide(std::accumulate(values.begin(), values.end(), 0.0), size_of(values));
}

Figure sd_of(std::span<const double> values) {
  if (values.size() < 2) return std::nullopt;
  const double mean = *mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (size_of(values) - 1));
}

std::optional<Spread> spread_of(Values values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const std::size_t count = values.size();
  const auto percentile = [&](std::size_t percent, std::size_t values_needed) -> Figure {
    if (count < values_needed) return std::nullopt;
    const std::size_t nearest_rank = (count * percent + 99) / 100;
    return values[nearest_rank - 1];
  };
  return Spread{.mean = *mean_of(values),
                .median = (values[(count - 1) / 2] + values[count / 2]) / 2,
                .min = values.front(),
                .max = values.back(),
                .p90 = percentile(90, 64),
                .p95 = percentile(95, 130),
                .p99 = percentile(99, 662)};
}

std::optional<Interval> interval_of_mean(std::span<const double> values) {
  const Figure sd = sd_of(values);
  if (!sd) return std::nullopt;
  const double margin = t_95(size_of(values) - 1) * *sd / std::sqrt(size_of(values));
  return Interval{*mean_of(values) - margin, *mean_of(values) + margin};
}

std::optional<Interval> interval_of_ratio(Values a, Values b) {
  for (Values* side : {&a, &b}) {
    if (side->size() < 2 || std::ranges::min(*side) <= 0) return std::nullopt;
    for (double& value : *side) value = std::log(value);
  }
  const double variance_a = std::pow(*sd_of(a), 2) / size_of(a);
  const double variance_b = std::pow(*sd_of(b), 2) / size_of(b);
  const double variance = variance_a + variance_b;
  const double spread_of_variance =
      variance_a * variance_a / (size_of(a) - 1) + variance_b * variance_b / (size_of(b) - 1);
  const double margin =
      spread_of_variance > 0 ? t_95(variance * variance / spread_of_variance) * std::sqrt(variance) : 0;
  const double centre = *mean_of(b) - *mean_of(a);
  return Interval{std::exp(centre - margin), std::exp(centre + margin)};
}

}  // namespace tokdyno
