#include "kinds/eval/scores.hpp"

#include <boost/math/distributions/binomial.hpp>

#include "figures/request.hpp"

namespace tokdyno {
namespace {

// The standard error of the mean, but at least scale / (count + 1), so that no score looks certain.
double error_of_mean(const Values& values, double scale = 1) {
  const auto count = static_cast<double>(values.size());
  return std::max(sd_of(values).value_or(0) / std::sqrt(count), scale / (count + 1));
}

std::vector<std::string_view> members_of(const ScoreCategory& category, Tier tier) {
  std::vector<std::string_view> names;
  for (const ScoredBenchmark& benchmark : kScoredBenchmarks) {
    if (benchmark.category == category.name && (benchmark.quick || tier == Tier::both)) names.push_back(benchmark.name);
  }
  return names;
}

Values differences(const TaskScores& a, const TaskScores& b, double scale_a = 1, double scale_b = 1) {
  Values values;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i] && b[i]) values.push_back(scale_b * b[i].value_or(0) - scale_a * a[i].value_or(0));
  }
  return values;
}

}  // namespace

bool is_deep(std::string_view benchmark) {
  return std::ranges::any_of(kScoredBenchmarks,
                             [&](const ScoredBenchmark& known) { return known.name == benchmark && !known.quick; });
}

std::optional<Score> score_of(const TaskScores& tasks) {
  const Values values = collect(tasks, std::identity());
  if (values.empty()) return std::nullopt;
  return Score{100 * *mean_of(values), 100 * error_of_mean(values)};
}

std::optional<Total> total_of(const BenchmarkScores& scores, Tier tier) {
  Total total{{.score = 1}};
  double relative_variance = 0;
  double without_zeros = 1;
  for (const ScoreCategory& category : kCategories) {
    const auto names = members_of(category, tier);
    const auto count = static_cast<double>(names.size());
    Score& mean = total.categories[std::string(category.name)];
    for (const auto name : names) {
      const auto tasks = scores.find(name);
      const auto score = tasks != scores.end() ? score_of(tasks->second) : std::nullopt;
      if (!score) return std::nullopt;
      mean.score += score->score / count;
      mean.se = std::hypot(mean.se, score->se / count);
    }
    total.score *= std::pow(mean.score, category.weight);
    without_zeros *= std::pow(mean.score > 0 ? mean.score : mean.se, category.weight);
    if (mean.score > 0) relative_variance += std::pow(category.weight * mean.se / mean.score, 2);
  }
  // The total is a product, so one category at zero makes it zero, and the usual formula for its error fails. The error
  // is then what the total would be if each such category had scored one standard error above zero.
  total.se = total.score > 0 ? total.score * std::sqrt(relative_variance) : without_zeros;
  return total;
}

bool tied(const Score& a, const Score& b) { return std::abs(a.score - b.score) <= std::hypot(a.se, b.se); }

Strings shared_ranks(const std::vector<Score>& totals) {
  Strings ranks;
  while (ranks.size() < totals.size()) {
    const std::size_t leader = ranks.size();
    std::size_t end = leader + 1;
    while (end < totals.size() && tied(totals[leader], totals[end])) ++end;
    ranks.resize(end, fmt::format("{}{}", end - leader > 1 ? "=" : "", leader + 1));
  }
  return ranks;
}

std::optional<PairedDifference> paired_difference(const TaskScores& a, const TaskScores& b) {
  const Values values = differences(a, b);
  if (values.empty()) return std::nullopt;
  PairedDifference paired{100 * *mean_of(values), 100 * error_of_mean(values)};
  const auto partial = [](const Figure& task) { return task && *task > 0 && *task < 1; };
  if (std::ranges::any_of(a, partial) || std::ranges::any_of(b, partial)) return paired;
  const auto only_a = std::ranges::count(values, -1);
  const auto only_b = std::ranges::count(values, 1);
  const boost::math::binomial coin(static_cast<double>(only_a + only_b), 0.5);
  return PairedDifference{paired.difference, paired.se, only_a, only_b,
                          std::min(1.0, 2 * cdf(coin, std::min(only_a, only_b)))};
}

std::optional<PairedDifference> paired_total(const BenchmarkScores& a, const BenchmarkScores& b, Tier tier) {
  const auto total_a = total_of(a, tier);
  const auto total_b = total_of(b, tier);
  if (!total_a || !total_b) return std::nullopt;
  PairedDifference paired{total_b->score - total_a->score};
  if (total_a->score == 0 || total_b->score == 0)
    return PairedDifference{paired.difference, std::hypot(total_a->se, total_b->se)};
  for (const ScoreCategory& category : kCategories) {
    const auto names = members_of(category, tier);
    // How much a total moves with one of these benchmarks.
    const auto slope = [&](const Total& total) {
      return total.score * category.weight /
             (static_cast<double>(names.size()) * total.categories.at(std::string(category.name)).score);
    };
    for (const auto name : names) {
      const Values values = differences(a.find(name)->second, b.find(name)->second, slope(*total_a), slope(*total_b));
      if (values.empty()) return std::nullopt;
      paired.se = std::hypot(paired.se, 100 * error_of_mean(values, std::min(slope(*total_a), slope(*total_b))));
    }
  }
  return paired;
}

Figure issues_per_night(const Figure& mean_seconds, double percent_resolved) {
  return divide(8 * 3600 * percent_resolved / 100, mean_seconds);
}

}  // namespace tokdyno
