#include "figures/energy.hpp"

namespace tokdyno {
namespace {

using Curve = std::vector<CurvePoint>;
using Trace = Traces::Trace;

// Sensors refresh about every 100 ms, so less than this holds too few readings to mean anything.
constexpr Nanos kShortestWindow = 500 * kMillisecond;
constexpr Nanos kLongestSampleGap = 2 * kSecond;
// Samples are read this far beyond a row's windows, which is several times the longest wait between two readings of a
// counter.
constexpr Nanos kMargin = 30 * kSecond;
constexpr std::int64_t kBusyPercent = 50;
constexpr Nanos kLongestUnseen = kSecond;
// This bounds the readings of a device that does not report its power limit.
constexpr double kMostWattsOfAnyDevice = 2000;
constexpr double kLeastWattsOfAWorkingGpu = 0.1;
// A counter moves in steps, so two readings may hold this much more time than lies between them.
constexpr double kCounterStepSeconds = 0.2;

// Sums `part(from, to, start, end)` over each stretch [start, end] of the windows that lies between two points.
template <class Part>
Figure sum_over(const Curve& curve, const Windows& windows, Part part) {
  if (windows.empty() || curve.empty()) return std::nullopt;
  if (curve.front().at > windows.front().start || curve.back().at < windows.back().end) return std::nullopt;
  double total = 0;
  for (const Window& window : windows) {
    const auto first_after_start = std::ranges::upper_bound(curve, window.start, {}, &CurvePoint::at);
    for (auto to = first_after_start; to != curve.end(); ++to) {
      const CurvePoint& from = *(to - 1);
      if (from.at >= window.end) break;
      if (to->at <= from.at) continue;
      const Figure amount = part(from, *to, std::max(from.at, window.start), std::min(to->at, window.end));
      if (!amount) return std::nullopt;
      total += *amount;
    }
  }
  return total;
}

// Returns the part of a trace that lies near the windows. A run may have a thousand rows and a million samples, so each
// row reads only its own.
Trace around(const Trace& trace, const Windows& windows) {
  const auto time = [](const SensorSample* sample) { return sample->at_ns; };
  const auto first = std::ranges::lower_bound(trace.samples, windows.front().start - kMargin, {}, time);
  const auto last = std::ranges::upper_bound(first, trace.samples.end(), windows.back().end + kMargin, {}, time);
  return {trace.info, {first, last}, trace.most_watts, trace.believed};
}

Curve curve_of(const Trace& trace, Count SensorSample::* field, double unit) {
  Curve curve;
  for (const SensorSample* sample : trace.samples) {
    if (sample->*field) curve.push_back({sample->at_ns, static_cast<double>(*(sample->*field)) * unit});
  }
  return curve;
}

Curve power_curve(const Trace& trace) {
  Curve curve;
  for (const SensorSample* sample : trace.samples) {
    if (const Figure watts = trace.watts(*sample)) curve.push_back({sample->at_ns, *watts});
  }
  return curve;
}

// A counter that stands still for seconds under load has frozen, for the whole run or from some point on.
bool counter_has_frozen(const Curve& counter, const Windows& windows) {
  if (counter.empty() || windows.empty()) return false;
  Nanos moved_at = counter.front().at;
  for (std::size_t i = 1; i < counter.size(); ++i) {
    if (counter[i].value != counter[i - 1].value) moved_at = counter[i].at;
    const bool overlaps_the_work = counter[i].at > windows.front().start && moved_at < windows.back().end;
    if (counter[i].at - moved_at > kLongestSampleGap && overlaps_the_work) return true;
  }
  return false;
}

// Returns the energy of the windows by the device's counter, or null if the counter cannot be trusted.
Figure counted_joules(const Trace& trace, const Curve& watts, const Windows& windows) {
  const Count range = trace.info->energy_range_uj;
  const Curve curve = curve_of(trace, &SensorSample::energy_uj, 1e-6);
  if (counter_has_frozen(curve, windows)) return std::nullopt;
  const Figure joules = sum_over(curve, windows, [&](CurvePoint from, CurvePoint to, Nanos start, Nanos end) -> Figure {
    double rise = to.value - from.value;
    if (rise < 0 && !range) return std::nullopt;  // it wrapped or was reset, by an unknown amount
    if (rise < 0) rise += static_cast<double>(*range) * 1e-6;
    if (trace.most_watts && rise > *trace.most_watts * (to_seconds(to.at - from.at) + kCounterStepSeconds))
      return std::nullopt;  // it jumped
    // Between two readings of the counter, the power samples say when the energy was spent.
    const Figure share = divide(integrate(watts, {{start, end}}, kLongestSampleGap),
                                integrate(watts, {{from.at, to.at}}, kLongestSampleGap));
    return rise * share.value_or(to_seconds(end - start) / to_seconds(to.at - from.at));
  });
  const double least =
      trace.most_watts && trace.info->gpu ? kLeastWattsOfAWorkingGpu * to_seconds(length_of(windows)) : 0;
  return joules > least ? joules : std::nullopt;
}

Figure busy_mean_watts(const Trace& trace, const Windows& windows) {
  return mean_of(collect(trace.samples, [&](const SensorSample* sample) {
    return sample->busy_percent >= kBusyPercent && within(windows, sample->at_ns) ? trace.watts(*sample) : std::nullopt;
  }));
}

Values utilisation(const Trace& trace, const Windows& windows) {
  return collect(trace.samples, [&](const SensorSample* sample) {
    return within(windows, sample->at_ns) ? sample->busy_percent : std::nullopt;
  });
}

// A model split by layers keeps each of its cards busy for only its share of the time.
bool was_busy(const Trace& trace, const Windows& windows) { return mean_of(utilisation(trace, windows)) >= 10; }

bool mostly_busy(const Trace& trace, const Windows& windows) {
  const Values busy = utilisation(trace, windows);
  return 3 * std::ranges::count_if(busy, [](double percent) { return percent >= kBusyPercent; }) >=
         2 * std::ssize(busy);
}

// Returns the most power that a sensor's device can really draw. A card passes its limit for moments, but not twice
// over.
Figure most_watts_of(const Run& run, std::size_t sensor) {
  if (run.method < 2) return std::nullopt;
  const bool is_gpu = run.hardware && sensor < run.hardware->gpus.size();
  const Figure limit = is_gpu ? run.hardware->gpus[sensor].power_limit_w : std::nullopt;
  return limit > 0 ? 2 * *limit : kMostWattsOfAnyDevice;
}

// Adds `amount` to `total`. An unknown amount makes the total unknown.
void add_known(Figure& total, const Figure& amount) {
  total = total && amount ? Figure(*total + *amount) : std::nullopt;
}

}  // namespace

std::optional<Energy> energy_of(const std::vector<Trace>& traces, const Windows& windows) {
  if (traces.empty() || length_of(windows) < kShortestWindow) return std::nullopt;
  Energy energy{.seconds = to_seconds(length_of(windows)),
                .scope = traces.front().info->scope,
                .method = "counter",
                .integrated_j = 0,
                .busy_mean_w = 0};
  for (const Trace& whole : traces) {
    const Trace trace = around(whole, windows);
    const Curve watts = power_curve(trace);
    const Figure integrated = integrate(watts, windows, kLongestSampleGap);
    const Figure busy_mean = busy_mean_watts(trace, windows);
    Figure joules = counted_joules(trace, watts, windows);
    if (!joules && integrated > 0) {
      // The busy samples cannot speak for windows that are mostly idle, as while a model loads.
      joules = busy_mean && mostly_busy(trace, windows) ? *busy_mean * energy.seconds : *integrated;
      energy.method = "integrated";
    }
    if (!joules) return std::nullopt;
    energy.joules += *joules;
    if (trace.info->scope != energy.scope) energy.scope = "mixed";
    add_known(energy.integrated_j, integrated);
    add_known(energy.busy_mean_w, busy_mean);
  }
  return energy;
}

Windows merged(Windows windows) {
  std::ranges::sort(windows, {}, &Window::start);
  Windows apart;
  for (const Window& window : windows) {
    if (apart.empty() || window.start > apart.back().end) apart.push_back(window);
    apart.back().end = std::max(apart.back().end, window.end);
  }
  return apart;
}

Windows windows_of(const Requests& requests) {
  Windows windows;
  for (const Request* request : requests) windows.push_back({request->sent_ns, request->sent_ns + request->total_ns});
  return merged(std::move(windows));
}

Nanos length_of(const Windows& windows) {
  Nanos total = 0;
  for (const Window& window : windows) total += window.end - window.start;
  return total;
}

bool within(const Windows& windows, Nanos time) {
  const auto window = std::ranges::lower_bound(windows, time, {}, &Window::end);
  return window != windows.end() && window->start <= time;
}

Figure integrate(const Curve& watts, const Windows& windows, Nanos longest_gap) {
  return sum_over(watts, windows, [&](CurvePoint from, CurvePoint to, Nanos start, Nanos end) -> Figure {
    if (to.at - from.at > longest_gap) return std::nullopt;
    const double middle = to_seconds(start + end - 2 * from.at) / 2 / to_seconds(to.at - from.at);
    return (from.value + (to.value - from.value) * middle) * to_seconds(end - start);
  });
}

Figure Trace::watts(const SensorSample& sample) const {
  const Figure reading = divide(sample.power_mw, 1000);
  if (!reading || !most_watts) return reading;
  const bool too_low = *reading < kLeastWattsOfAWorkingGpu && sample.busy_percent != 0;
  return too_low || *reading > *most_watts ? std::nullopt : reading;
}

bool Trace::has_gap(Count SensorSample::* field, const Windows& windows) const {
  if (believed) return false;
  return std::ranges::any_of(windows, [&](const Window& window) {
    Nanos seen_until = window.start;
    const auto first = std::ranges::lower_bound(samples, window.start, {}, &SensorSample::at_ns);
    for (const SensorSample* sample : std::ranges::subrange(first, samples.end())) {
      if (sample->at_ns > window.end) break;
      if (!(sample->*field)) continue;
      if (sample->at_ns - seen_until > kLongestUnseen) return true;
      seen_until = sample->at_ns;
    }
    return window.end - seen_until > kLongestUnseen;
  });
}

Traces::Traces(const Run& run, const Raw& raw, const Windows& timed) {
  // Once the engine is seen on one GPU, another that is merely busy is someone else's, such as the desktop's.
  const bool located =
      std::ranges::any_of(run.sensors, [](const SensorInfo& info) { return info.holds_engine == true; });
  for (std::size_t index = 0; index < run.sensors.size(); ++index) {
    Trace trace{&run.sensors[index], {}, most_watts_of(run, index), run.method < 2};
    for (const SensorSample& sample : raw.sensors) {
      if (std::cmp_equal(sample.sensor, index)) trace.samples.push_back(&sample);
    }
    const SensorInfo& info = *trace.info;
    // Where its processes cannot be seen, work that a GPU had before the engine did must not be charged to the model.
    const bool seems_in_use = !info.holds_engine && !located && !info.was_busy_before && was_busy(trace, timed);
    if (!info.gpu) {
      cpus_.push_back(std::move(trace));
    } else if (info.holds_engine == true || seems_in_use) {
      gpus_.push_back(std::move(trace));
    }
  }
  // The power of some of a model's GPUs is not the model's power.
  const auto is_used_unseen = [](const Gpu& gpu) { return gpu.device && !gpu.has_sensor; };
  if (run.hardware && std::ranges::any_of(run.hardware->gpus, is_used_unseen)) gpus_.clear();
  // If one GPU was seen to start work with the engine, those that were working already are someone else's.
  const auto was_idle = [](const Trace& gpu) {
    return gpu.info->idle && gpu.info->idle->busy_percent.value_or(0) < 10;
  };
  if (!located && run.method >= 2 && std::ranges::any_of(gpus_, was_idle)) {
    std::erase_if(gpus_,
                  [](const Trace& gpu) { return gpu.info->idle && gpu.info->idle->busy_percent >= kBusyPercent; });
  }
}

Efficiency Traces::efficiency(const Windows& windows, const Count& tokens) const {
  Efficiency figures{.gpu_energy = energy_of(gpus_, windows), .cpu_energy = energy_of(cpus_, windows)};
  if (const auto& energy = figures.gpu_energy) {
    figures.power_w = energy->joules / energy->seconds;
    figures.tokens_per_joule = divide(tokens, energy->joules);
  }
  if (const auto& energy = figures.cpu_energy) figures.cpu_power_w = energy->joules / energy->seconds;
  return figures;
}

}  // namespace tokdyno
