#include "host/sampler.hpp"

#include <algorithm>
#include <condition_variable>

#include "host/processes.hpp"

namespace tokdyno {
namespace {

constexpr int kLongestTicksBetweenSearches = 300;

// Whether the engine holds the GPU; null where its absence from the list proves nothing.
std::optional<bool> holds_engine(Sensor& sensor, const std::vector<int>& engine, const SensorSample& sample,
                                 Count& bytes) {
  const auto listed = engine.empty() ? std::nullopt : sensor.processes(engine);
  if (!listed) return std::nullopt;
  bool found = false;
  // Inside a container the list is empty, or has the ids of the world outside.
  bool hidden = listed->empty() && sample.memory_bytes > 300 * kMiB;
  Count held;
  for (const GpuProcess& process : *listed) {
    const bool ours = std::ranges::count(engine, process.pid) > 0;
    found |= ours;
    hidden |= !process_name(process.pid) || process.pid == 1;
    if (ours && process.bytes) held = held.value_or(0) + *process.bytes;
  }
  bytes = std::max(bytes, held);
  return found || !hidden ? std::optional(found) : std::nullopt;
}

}  // namespace

Sampler::Sampler(Sensors& sensors, Nanos origin) : sensors_(sensors), origin_(origin) {
  for (const auto& sensor : sensors.all) infos_.push_back(sensor->info);
  take_samples(true);
  for (std::size_t i = 0; i < infos_.size(); ++i) infos_[i].idle = samples_.sensors[i];
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Sampler::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex);
  int followed = 0;
  int next_search = 0;
  int search_gap = 1;
  Nanos due = now();
  for (int tick = 1; !stop.stop_requested(); ++tick) {
    due = std::max(due + kSampleInterval, now());
    timer.wait_for(lock, stop, std::chrono::nanoseconds(due - now()), [] { return false; });
    // Walking /proc costs far more than a sample, so searches grow rarer as the engine settles.
    if (look_again_.exchange(false) || std::exchange(followed, engine_) != engine_) {
      next_search = tick;
      search_gap = 1;
    }
    if (tick >= next_search || stop.stop_requested()) {
      find_engine();
      search_gap = std::min(3 * search_gap, kLongestTicksBetweenSearches);
      next_search = tick + search_gap;
    }
    take_samples(false);
  }
  cpu_time_ = thread_cpu_time();
}

void Sampler::take_samples(bool thorough) {
  std::int64_t hottest = 0;
  for (std::size_t i = 0; i < infos_.size(); ++i) {
    SensorSample& sample = samples_.sensors.emplace_back(sensors_.all[i]->read(thorough));
    sample.sensor = static_cast<std::int64_t>(i);
    sample.at_ns -= origin_;
    if (infos_[i].gpu) hottest = std::max(hottest, sample.temperature_c.value_or(0));
    // An idle link slows down to save power.
    if (!infos_[i].pcie && sample.busy_percent >= 50) infos_[i].pcie = sensors_.all[i]->pcie();
  }
  hottest_ = hottest;
  samples_.memory.emplace_back(read_memory_use(pids_)).at_ns -= origin_;
}

void Sampler::find_engine() {
  if (engine_ == 0 || !process_name(engine_)) return;
  pids_ = process_tree(engine_);
  for (std::size_t i = 0; i < infos_.size(); ++i) {
    const SensorSample& latest = samples_.sensors[samples_.sensors.size() - infos_.size() + i];
    const auto holds = holds_engine(*sensors_.all[i], pids_, latest, infos_[i].engine_bytes);
    if (infos_[i].holds_engine != true) infos_[i].holds_engine = holds;
  }
}

void Sampler::finish(std::vector<SensorInfo>& infos, Raw& raw) {
  thread_.request_stop();
  thread_.join();
  take_samples(true);
  infos = std::move(infos_);
  raw.sensors = std::move(samples_.sensors);
  raw.memory = std::move(samples_.memory);
}

}  // namespace tokdyno
