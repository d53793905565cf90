#include "kinds/ab/results.hpp"

#include <gtest/gtest.h>

#include <random>

namespace tokdyno {
namespace {

// A card that loses speed as it warms, where every second turn also gains from the one before it.
class DriftingCard {
 public:
  DriftingCard(unsigned seed, double gap) : random_(seed), gap_(gap) {}

  double turn(char side) {
    constexpr double kDrift = 0.04;
    constexpr double kTurnsToWarm = 12;
    constexpr double kOrderEffect = 0.01;
    constexpr double kNoise = 0.01;
    const double heat = 1 - kDrift * (1 - std::exp(-turns_ / kTurnsToWarm));
    const double order = ++turns_ % 2 == 0 ? 1 + kOrderEffect : 1;
    return 100 * (side == 'b' ? 1 + gap_ : 1) * heat * order * (1 + std::normal_distribution(0.0, kNoise)(random_));
  }

  // Looks after every block, as the command does.
  std::string interleaved(double precision) {
    Values blocks;
    std::optional<AbRatio> ratio;
    while (blocks.size() < 50 && !(ratio && ratio->within(precision))) {
      double log_ratio = 0;
      for (const char side : std::string_view(random_() % 2 == 0 ? "abba" : "baab")) {
        log_ratio += std::log(turn(side)) * (side == 'b' ? 0.5 : -0.5);
      }
      blocks.push_back(log_ratio);
      ratio = ratio_of_blocks(blocks);
    }
    return std::string(ratio->verdict(true));
  }

  // Five runs of A, five of B, and a t test.
  std::string one_then_the_other() {
    std::array<double, 2> mean{};
    double squares = 0;
    for (const char side : {'a', 'b'}) {
      std::array<double, 5> runs{};
      for (double& run : runs) mean[side == 'b'] += (run = turn(side)) / 5;
      for (const double run : runs) squares += std::pow(run - mean[side == 'b'], 2);
    }
    constexpr double kStudentAt8 = 2.306;
    const double margin = kStudentAt8 * std::sqrt(squares / 8 * 2 / 5);
    if (std::abs(mean[1] - mean[0]) <= margin) return "too-close";
    return mean[1] > mean[0] ? "b" : "a";
  }

 private:
  std::mt19937 random_;
  double gap_;
  int turns_ = 0;
};

struct Wrong {
  double interleaved = 0;
  double plain = 0;
};

Wrong share_of_wrong_verdicts(double gap, double precision) {
  constexpr unsigned kComparisons = 1000;
  const std::string truth = gap == 0 ? "too-close" : "b";
  Wrong wrong;
  for (unsigned seed = 0; seed < kComparisons; ++seed) {
    if (DriftingCard(seed, gap).interleaved(precision) != truth) wrong.interleaved += 1.0 / kComparisons;
    if (DriftingCard(seed, gap).one_then_the_other() != truth) wrong.plain += 1.0 / kComparisons;
  }
  testing::Test::RecordProperty(std::to_string(precision),
                                std::to_string(wrong.interleaved) + " " + std::to_string(wrong.plain));
  return wrong;
}

TEST(StoppingRule, CallsEqualTargetsDifferentAtMostOneTimeInTwenty) {
  for (const double precision : {0.005, 0.01, 0.05}) EXPECT_LE(share_of_wrong_verdicts(0, precision).interleaved, 0.05);
}

TEST(StoppingRule, FindsAGapOfThreePercentUnderADriftOfFour) {
  const Wrong wrong = share_of_wrong_verdicts(0.03, 0.01);
  EXPECT_LE(wrong.interleaved, 0.1);
  EXPECT_GT(wrong.plain, 0.1);
}

TEST(StoppingRule, HoldsTheMeanAtEveryLookAtOnce) {
  constexpr unsigned kSeries = 500;
  unsigned missed = 0;
  for (unsigned seed = 0; seed < kSeries; ++seed) {
    std::mt19937 random(seed);
    Values values;
    bool held = true;
    while (held && values.size() < 100) {
      values.push_back(std::normal_distribution(3.0, 2.0)(random));
      const auto interval = anytime_interval(values);
      held = !interval || (interval->low <= 3 && interval->high >= 3);
    }
    if (!held) ++missed;
  }
  EXPECT_LE(missed, kSeries / 20);
}

}  // namespace
}  // namespace tokdyno
