#include "figures/telemetry.hpp"

namespace tokdyno {
namespace {

void raise_to(Count& highest, const Count& value) { highest = std::max(highest, value); }

// Some cards show a throttle bit all the time. One that is set while the card is cool and idle tells nothing.
std::int64_t stuck_bits(const SensorInfo& info) {
  const auto& idle = info.idle;
  if (!idle) return 0;
  const bool is_cool_and_idle = idle->busy_percent.value_or(0) < 10 && idle->temperature_c.value_or(100) <= 60;
  return is_cool_and_idle || info.was_asleep ? idle->throttle_bits.value_or(0) & info.throttle_mask : 0;
}

// Says whether a GPU was throttled, or returns null if its readings cannot tell. A slowdown between two timed windows
// lasts into the next, so the whole span counts.
std::optional<bool> was_throttled(const Traces::Trace& trace, Window span, Telemetry& summary) {
  const std::int64_t stuck = stuck_bits(*trace.info);
  bool throttled = false;
  bool blind = stuck != 0 || trace.has_gap(&SensorSample::throttle_bits, {span});
  bool seen = false;
  Count slowdown_before;
  for (const SensorSample* sample : trace.samples) {
    // The counter is read once a second, and just before the first timed work. An older reading would bring in some
    // of the warm-up.
    const bool is_recent = trace.believed || sample->at_ns >= span.start - kSampleInterval;
    if (sample->at_ns < span.start && sample->slowdown_ns && is_recent) slowdown_before = sample->slowdown_ns;
    if (sample->at_ns < span.start || sample->at_ns > span.end) continue;
    if (!slowdown_before && !trace.believed) slowdown_before = sample->slowdown_ns;
    const bool slowdown_grew = slowdown_before && sample->slowdown_ns > slowdown_before;
    if (stuck == 0 && slowdown_grew) throttled = true;
    if (!sample->throttle_bits) {
      blind = true;
      continue;
    }
    seen = true;
    const bool slowed = (*sample->throttle_bits & trace.info->throttle_mask & ~stuck) != 0;
    throttled |= slowed;
    summary.throttle_bits = summary.throttle_bits.value_or(0) | *sample->throttle_bits;
    add_to(summary.throttled_samples, slowed ? 1 : 0);
  }
  if (throttled) return true;
  if (seen && !blind) return false;
  return std::nullopt;
}

void summarise_gpu(const Traces::Trace& trace, const Windows& timed, Telemetry& summary) {
  Count vram;
  Count gtt;
  Figure power;
  for (const SensorSample* sample : trace.samples) {
    if (!within(timed, sample->at_ns)) continue;
    raise_to(vram, sample->memory_bytes);
    raise_to(gtt, sample->gtt_bytes);
    power = std::max(power, trace.watts(*sample));
    raise_to(summary.max_temperature_c, sample->temperature_c);
    raise_to(summary.max_clock_mhz, sample->clock_mhz);
    raise_to(summary.max_memory_clock_mhz, sample->memory_clock_mhz);
    if (sample->clock_mhz)
      summary.min_clock_mhz = std::min(summary.min_clock_mhz.value_or(*sample->clock_mhz), *sample->clock_mhz);
  }
  summary.gpus_used.push_back(trace.info->name);
  add_to(summary.peak_vram_bytes, vram);
  add_to(summary.peak_gtt_bytes, gtt);
  if (power) summary.max_power_w = summary.max_power_w.value_or(0) + *power;
}

}  // namespace

void summarise_telemetry(Run& run, const Raw& raw, const Traces& traces, const Windows& timed) {
  Telemetry summary{.interval_ms = kSampleInterval / kMillisecond, .vram_preallocated = run.server.preallocates_memory};
  std::vector<std::optional<bool>> verdicts;
  for (const auto& trace : traces.gpus_in_use()) {
    summarise_gpu(trace, timed, summary);
    if (!timed.empty()) verdicts.push_back(was_throttled(trace, {timed.front().start, timed.back().end}, summary));
  }
  for (const Gpu& gpu : run.hardware->gpus) {
    if (!gpu.has_sensor && gpu.device) summary.gpus_used.push_back(gpu.model);
  }
  const auto lost_sight = [&](const Traces::Trace& trace) {
    return !timed.empty() && trace.has_gap(&SensorSample::memory_bytes, {{timed.front().start, timed.back().end}});
  };
  if (std::ranges::any_of(traces.gpus_in_use(), lost_sight)) {
    summary.peak_vram_bytes.reset();
    summary.peak_gtt_bytes.reset();
  }
  if (std::ranges::count(verdicts, true) > 0) {
    run.throttled = true;
    run.tags.emplace_back("throttled");
  } else if (!verdicts.empty() && std::ranges::count(verdicts, false) == std::ssize(verdicts)) {
    run.throttled = false;
  }
  for (const MemorySample& sample : raw.memory) {
    if (!within(timed, sample.at_ns)) continue;
    raise_to(summary.peak_heap_bytes, sample.heap_bytes);
    raise_to(summary.peak_mapped_bytes, sample.mapped_bytes);
  }
  run.telemetry = std::move(summary);
}

}  // namespace tokdyno
