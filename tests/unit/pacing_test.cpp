// Code that waits or keeps a deadline, on a clock that never sleeps.
#include "engine/openai.hpp"
#include "host/clean_start.hpp"
#include "kinds/latency/measure.hpp"
#include "measure/pace.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

class ManualClock final : public Clock {
 public:
  [[nodiscard]] Nanos now() const override { return time_; }
  void wait(Nanos time) override { time_ += time; }
  [[nodiscard]] double seconds() const { return to_seconds(time_); }

 private:
  std::atomic<Nanos> time_ = 0;
};

// It cools by a degree every ten seconds, down to a floor. Another program holds it at first.
class CoolingGpu final : public Sensor {
 public:
  CoolingGpu(const ManualClock& clock, std::int64_t floor_celsius, double held_for_s)
      : clock_(clock), floor_celsius_(floor_celsius), held_for_s_(held_for_s) {
    gpu.emplace();
    info.name = "the card";
  }

  SensorSample read(bool /*thorough*/) override {
    return {.temperature_c = std::max<std::int64_t>(floor_celsius_, 60 - clock_.now() / (10 * kSecond)),
            .memory_bytes = clock_.seconds() < held_for_s_ ? 4 * kGiB : 0};
  }

 private:
  const ManualClock& clock_;
  std::int64_t floor_celsius_;
  double held_for_s_;
};

Strings await_card(ManualClock& clock, std::int64_t floor_celsius, double held_for_s) {
  Sensors sensors{.all = {std::make_shared<CoolingGpu>(clock, floor_celsius, held_for_s)}};
  return await_clean_gpus(sensors, std::nullopt, CleanStart(), true, clock);
}

class SlowToUnload final : public OpenAiEngine {
 public:
  SlowToUnload(const ManualClock& clock, double takes_s) : OpenAiEngine(Endpoint()), clock_(clock), takes_s_(takes_s) {
    info.model = "a";
  }

  bool request_unload() override { return true; }
  std::vector<ServedModel> models() override { return {{"a", clock_.seconds() < takes_s_}}; }

 private:
  const ManualClock& clock_;
  double takes_s_;
};

}  // namespace

TEST(CleanStart, WaitsForTheCardToBeFreeAndThenCool) {
  ManualClock clock;
  EXPECT_THAT(await_card(clock, 30, 100), testing::IsEmpty());
  EXPECT_EQ(clock.seconds(), 150);
}

TEST(CleanStart, TakesACardThatHasNotCooledFor30SecondsAsSettled) {
  ManualClock clock;
  EXPECT_THAT(await_card(clock, 52, 0), testing::ElementsAre(HasSubstr("settled at 52 °C")));
  EXPECT_EQ(clock.seconds(), 80 + 30.25);
}

TEST(CleanStart, GivesUpOnAnotherProgramAfterFiveMinutes) {
  ManualClock clock;
  EXPECT_THROW(await_card(clock, 30, 1000), Failure);
  EXPECT_EQ(clock.seconds(), 300.25);
}

TEST(Unloading, WaitsUntilTheModelIsGoneButAtMost30Seconds) {
  ManualClock clock;
  SlowToUnload quick(clock, 12);
  EXPECT_EQ(quick.unload(300 * kSecond, clock), std::nullopt);
  EXPECT_EQ(clock.seconds(), 12);
  SlowToUnload stuck(clock, 1000);
  EXPECT_THAT(stuck.unload(300 * kSecond, clock).value_or(""), HasSubstr("stayed loaded"));
  EXPECT_NEAR(clock.seconds(), 12 + 30.02, 1e-9);
}

TEST(Pace, TheTimeLeftFallsWhileARequestRunsAndStopsAtItsExpectedEnd) {
  ManualClock clock;
  Pace pace(clock);
  pace.quiet = true;
  pace.plan(4, 100);
  pace.begin_phase("Greedy", 4);
  EXPECT_EQ(pace.seconds_left(), std::nullopt);

  // Each request takes 0.2 s to its first token, and 100 tokens of 10 ms.
  pace.note(Feed(kOpenAiDialect, 200, 100).tokens(200, 10, 100).finish(1200, 100, "length"));
  EXPECT_NEAR(*pace.seconds_left(), 3 * 1.2, 1e-6);
  clock.wait(500 * kMillisecond);
  EXPECT_NEAR(*pace.seconds_left(), 3 * 1.2 - 0.5, 1e-6);
  clock.wait(60 * kSecond);
  EXPECT_NEAR(*pace.seconds_left(), 2 * 1.2, 1e-6);
}

}  // namespace tokdyno
