#include "kinds/tune/results.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

TuneTrial trial(std::int64_t point, double value) {
  return {.settings = {{"threads", point}}, .point = point, .value = value};
}

}  // namespace

TEST(Tune, ARoundThatWasCutShortDoesNotCrownTheFirstToBeRepeated) {
  EXPECT_EQ(rank_trials({trial(0, 125), trial(1, 250), trial(2, 42), trial(2, 42)}).front().name, "threads=1");
}

TEST(Tune, OneThatWasPassedOverDoesNotWinByOneLuckyTrial) {
  EXPECT_EQ(rank_trials({trial(0, 95), trial(1, 100), trial(2, 99), trial(2, 85), trial(1, 88)}).front().name,
            "threads=1");
}

TEST(Tune, SettingsThatLookAlikeStayApart) {
  TuneTrial twin = trial(1, 50);
  twin.point = 2;
  EXPECT_THAT(collect(rank_trials({trial(1, 100), twin}), &TuneRow::value), testing::ElementsAre(100, 50));
}

}  // namespace tokdyno
