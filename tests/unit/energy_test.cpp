#include "figures/energy.hpp"
#include "record/raw_files.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

constexpr Window kTenSeconds{0, 10 * kSecond};

// A sample every 100 ms for ten seconds.
void add_samples(Raw& raw, std::int64_t sensor, const std::function<SensorSample(std::int64_t tick)>& make) {
  for (std::int64_t tick = 0; tick <= 100; ++tick) {
    SensorSample& sample = raw.sensors.emplace_back(make(tick));
    sample.sensor = sensor;
    sample.at_ns = tick * kSampleInterval;
  }
}

Efficiency efficiency_of(const std::vector<SensorInfo>& sensors, const Raw& raw, Window window = kTenSeconds) {
  const Run run{.sensors = sensors};
  return Traces(run, raw, {window}).efficiency({window}, 1000);
}

const SensorInfo kCard{.scope = "board", .holds_engine = true};

}  // namespace

TEST(Energy, ACounterWrapsOnlyByAKnownRange) {
  const Raw raw{.sensors = {{.at_ns = 0, .energy_uj = 4'000'000'000}, {.at_ns = kSecond, .energy_uj = 10'000}}};
  EXPECT_NEAR(
      efficiency_of({{.gpu = false, .energy_range_uj = std::int64_t{1} << 32}}, raw, {0, kSecond}).cpu_energy->joules,
      294.98, 0.005);
  EXPECT_FALSE(efficiency_of({{.gpu = false}}, raw, {0, kSecond}).cpu_energy);
}

TEST(Energy, AWindowDeepInALongRunGetsItsOwnShare) {
  // An hour at 100 W but for one minute at 300, with the counter read every 4 s.
  Raw raw;
  for (std::int64_t tick = 0, microjoules = 0; tick < 36'000; ++tick) {
    const std::int64_t watts = tick >= 18'000 && tick < 18'600 ? 300 : 100;
    raw.sensors.push_back(
        {0, tick * kSampleInterval, watts * 1000, tick % 40 == 0 ? Count(microjoules) : std::nullopt});
    microjoules += watts * 100'000;
  }
  const Energy energy = *efficiency_of({kCard}, raw, {1805 * kSecond, 1811 * kSecond}).gpu_energy;
  EXPECT_NEAR(energy.joules, 1800, 1e-3);
  EXPECT_EQ(energy.method, "counter");
}

TEST(Energy, PowerThatTheCardCannotDrawIsNull) {
  const auto power_of = [](const std::function<SensorSample(std::int64_t)>& make) {
    Raw raw;
    add_samples(raw, 0, make);
    const tokdyno::Run run{.hardware = Hardware{.gpus = {{.power_limit_w = 250}}}, .sensors = {kCard}};
    return Traces(run, raw, {kTenSeconds}).efficiency({kTenSeconds}, 1000).power_w;
  };
  const auto jumping = [](std::int64_t tick) { return tick * 20'000'000 + (tick > 50 ? 2'000'000'000'000 : 0); };
  EXPECT_EQ(power_of([&](std::int64_t tick) { return SensorSample{.energy_uj = jumping(tick)}; }), std::nullopt);
  EXPECT_NEAR(
      *power_of([&](std::int64_t tick) { return SensorSample{.power_mw = 200'000, .energy_uj = jumping(tick)}; }), 200,
      1e-6);
  EXPECT_EQ(power_of([](std::int64_t) { return SensorSample{.power_mw = 900'000}; }), std::nullopt);
  EXPECT_EQ(
      power_of([](std::int64_t tick) { return SensorSample{.power_mw = tick > 60 ? 0 : 200'000, .busy_percent = 95}; }),
      std::nullopt);
}

TEST(Telemetry, AGapHidesThrottlingAndPeakMemoryAndTheWarmUpDoesNotCount) {
  const auto run_with = [](const std::function<SensorSample(std::int64_t)>& make) {
    Request request = Feed().tokens(100, 100, 64).finish(6500, 64, "length");
    request.sent_ns = 3500 * kMillisecond;
    Raw raw{.requests = {request}};
    add_samples(raw, 0, make);
    SensorInfo card = kCard;
    card.throttle_mask = 0xE8;
    return derived(raw, {.kind = "chat", .hardware = Hardware{.gpus = {Gpu()}}, .sensors = {card}});
  };
  const tokdyno::Run gap = run_with([](std::int64_t tick) {
    return tick > 50 && tick < 80 ? SensorSample() : SensorSample{.memory_bytes = kGiB, .throttle_bits = 0};
  });
  EXPECT_EQ(gap.throttled, std::nullopt);
  EXPECT_EQ(gap.telemetry->peak_vram_bytes, std::nullopt);
  // The counter is read each second, and rose between the readings at 3 s and 4 s: before the request at 3.5 s.
  const tokdyno::Run warmed = run_with([](std::int64_t tick) {
    return SensorSample{.memory_bytes = kGiB,
                        .throttle_bits = tick == 32 ? 0x20 : 0,
                        .slowdown_ns = tick % 10 == 0 ? Count(tick > 32 ? 9000 : 0) : std::nullopt};
  });
  EXPECT_EQ(warmed.throttled, false);
  EXPECT_EQ(warmed.telemetry->peak_vram_bytes, kGiB);
}

TEST(Energy, AFrozenCounterGivesWayToPower) {
  for (const std::int64_t freezes_at : {0, 50}) {
    Raw raw;
    add_samples(raw, 0, [&](std::int64_t tick) {
      return SensorSample{.power_mw = 250'000, .energy_uj = std::min(tick, freezes_at) * 25'000'000};
    });
    const Energy energy = *efficiency_of({kCard}, raw).gpu_energy;
    EXPECT_NEAR(energy.joules, 2500, 1e-6);
    EXPECT_EQ(energy.method, "integrated");
  }
}

TEST(Energy, AddsTheCardsInUseAndNoOthers) {
  Raw raw;
  for (const std::int64_t card : {0, 1, 2})
    add_samples(raw, card, [](std::int64_t tick) { return SensorSample{.energy_uj = tick * 21'900'000}; });
  const Efficiency figures = efficiency_of({kCard, kCard, {.holds_engine = false}}, raw);
  EXPECT_NEAR(*figures.power_w, 438, 1e-6);
  EXPECT_NEAR(*figures.tokens_per_joule, 0.228, 5e-4);
  const Gpu card{.model = "card"};
  EXPECT_NE(machine_hash({.gpus = {card}}), machine_hash({.gpus = {card, card}}));
}

TEST(Energy, PowerSamplesPlaceARarelyReadCountersRise) {
  Raw raw;
  add_samples(raw, 0, [](std::int64_t tick) {
    return SensorSample{.power_mw = tick >= 40 && tick <= 60 ? 300'000 : 50'000,
                        .energy_uj = tick % 100 == 0 ? Count(tick * 10'250'000) : std::nullopt};
  });
  EXPECT_NEAR(*efficiency_of({kCard}, raw, {4 * kSecond, 6 * kSecond}).power_w, 300, 1e-6);
}

TEST(Energy, WithoutACounterTheBusyMeanStandsIn) {
  Raw raw;
  add_samples(raw, 0, [](std::int64_t tick) {
    return SensorSample{.power_mw = tick < 10 ? 20'000 : 250'000, .busy_percent = tick < 10 ? 5 : 95};
  });
  EXPECT_NEAR(*efficiency_of({{.scope = "board"}}, raw).power_w, 250, 1e-6);
}

TEST(Energy, OfMostlyIdleWindowsIsTheirIntegral) {
  Raw raw;
  add_samples(raw, 0, [](std::int64_t tick) {
    return SensorSample{.power_mw = tick <= 80 ? 30'000 : 300'000, .busy_percent = tick <= 80 ? 0 : 95};
  });
  EXPECT_NEAR(efficiency_of({kCard}, raw).gpu_energy->joules, 8 * 30 + 2 * 300, 15);
}

TEST(Energy, OfABusyGpuBesideTheEnginesIsNotCounted) {
  Raw raw;
  for (const std::int64_t card : {0, 1})
    add_samples(raw, card, [](std::int64_t) { return SensorSample{.power_mw = 100'000, .busy_percent = 60}; });
  EXPECT_NEAR(*efficiency_of({kCard, {}}, raw).power_w, 100, 1e-6);
}

TEST(Energy, IsUnknownWhereReadingsStopOrTheWorkIsBrief) {
  Raw raw;
  add_samples(raw, 0, [](std::int64_t tick) {
    return tick < 50 ? SensorSample{.power_mw = 250'000, .energy_uj = tick * 25'000'000} : SensorSample{};
  });
  EXPECT_FALSE(efficiency_of({kCard}, raw).power_w);
  EXPECT_FALSE(efficiency_of({kCard}, raw, {0, 200 * kMillisecond}).power_w);
}

TEST(Energy, OfARealH100) {
  const Path folder = Path(TEST_DATA) / "h100";
  const auto run = derived(read_raw([&](const std::string& name) { return read_if_present(folder / name); }),
                           run_from_json(parse_json(read_file(folder / "run.json", kMiB), "run.json")));
  // It ran into its 700 W limit, which is not throttling.
  EXPECT_NEAR(*figure_in(run, "power_w"), 700, 14);
  EXPECT_NEAR(*figure_in(run, "gpu_energy.integrated_j") / *figure_in(run, "gpu_energy.joules"), 1, 0.02);
  EXPECT_EQ(run.telemetry->throttle_bits, 4);
  EXPECT_EQ(run.throttled, false);
}

}  // namespace tokdyno
