#include "host/sampler.hpp"

#include <condition_variable>

#include "os/process_info.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr int kLongestTicksBetweenSearches = 300;

// Says whether the engine holds the GPU, and adds the engine's memory there to `bytes`. Returns null where the engine's
// absence from the GPU's list of processes proves nothing.
std::optional<bool> holds_engine(Sensor& sensor, const std::vector<int>& engine, const SensorSample& sample,
                                 Count& bytes) {
  const auto listed = engine.empty() ? std::nullopt : sensor.processes(engine);
  if (!listed) return std::nullopt;
  bool found = false;
  // Inside a container the list is empty, or has the ids of the world outside.
  bool hidden = listed->empty() && sample.memory_bytes > 300 * kMiB;
  for (const GpuProcess& process : *listed) {
    const bool ours = std::ranges::count(engine, process.pid) > 0 && !process.only_opened_it();
    found |= ours;
    hidden |= !process_name(process.pid) || process.pid == 1;
    if (ours) add_to(bytes, process.bytes);
  }
  if (!found && hidden) return std::nullopt;
  return found;
}

// Keeps a sensor's first reading. A card that is asleep gives nothing, so it keeps the first after the card has woken.
void note_idle_reading(const SensorSample& sample, SensorInfo& info) {
  const auto is_awake = [](const SensorSample& reading) { return reading.temperature_c || reading.throttle_bits; };
  const bool has_just_woken = info.idle && !is_awake(*info.idle) && is_awake(sample);
  if (has_just_woken) info.was_asleep = true;
  if (!info.idle || has_just_woken) info.idle = sample;
}

// Whether other work keeps a GPU busy, while the engine has none. A GPU that holds next to no memory has no other work.
bool has_other_work(const std::shared_ptr<Sensor>& sensor) {
  constexpr std::int64_t kLeastBusyPercent = 20;
  // Utilisation is a mean over up to a second, so it may still show the previous run.
  constexpr Nanos kLongestLag = 1200 * kMillisecond;
  const Nanos deadline = now() + kLongestLag;
  const std::int64_t most_idle_bytes = (sensor->has_baseline ? 600 : 300) * kMiB;
  while (true) {
    const auto sample = ask_sensor(sensor, [](Sensor& gpu) { return gpu.read(false); });
    if (!sample || sample->busy_percent < kLeastBusyPercent || sample->memory_bytes <= most_idle_bytes) return false;
    if (now() > deadline) return true;
    sleep_for(kSampleInterval);
  }
}

}  // namespace

class Sampler::Work {
 public:
  Work(const Sensors& sensors, Nanos origin) : sensors_(sensors.all), origin_(origin) {
    for (const auto& sensor : sensors_) {
      infos.push_back(sensor->info);
      infos.back().was_busy_before = sensor->gpu && has_other_work(sensor);
    }
  }

  std::mutex mutex;  // for all public members. It is never held during a sensor's call
  std::condition_variable changed;
  EngineRoot engine;
  bool look_again = false;
  bool sample_wanted = false;
  bool stopping = false;
  bool ended = false;
  std::vector<SensorInfo> infos;
  Raw samples;
  Count hottest;

  void run() {
    take_samples(true);
    int next_search = 0;
    int search_gap = 1;
    Nanos due = now();
    for (int tick = 1; true; ++tick) {
      due = std::max(due + kSampleInterval, now());
      std::unique_lock lock(mutex);
      const auto is_called = [this] { return stopping || sample_wanted; };
      const bool thorough = changed.wait_for(lock, std::chrono::nanoseconds(due - now()), is_called);
      const bool last = stopping;
      if (thorough) due = now();
      // Walking /proc costs far more than a sample, so searches grow rarer as the engine settles.
      if (look_again) {
        look_again = false;
        next_search = tick;
        search_gap = 1;
      }
      const EngineRoot followed = engine;
      lock.unlock();
      if (tick >= next_search || last) {
        find_engine(followed);
        search_gap = std::min(3 * search_gap, kLongestTicksBetweenSearches);
        next_search = tick + search_gap;
      }
      take_samples(thorough);
      if (last) break;
    }
    const std::lock_guard lock(mutex);
    ended = true;
    changed.notify_all();
  }

 private:
  void take_samples(bool thorough) {
    Count hottest_now;
    for (std::size_t i = 0; i < sensors_.size(); ++i) {
      Sensor& sensor = *sensors_[i];
      std::unique_lock using_sensor(sensor.in_use);
      SensorSample sample = sensor.read(thorough);
      sensor.hung = false;
      // An idle link slows down to save power.
      const MaybeText pcie = !pcie_read_[i] && sample.busy_percent >= 50 ? sensor.pcie() : std::nullopt;
      using_sensor.unlock();
      sample.sensor = static_cast<std::int64_t>(i);
      sample.at_ns -= origin_;
      latest_[i] = sample;
      if (sensor.info.gpu) hottest_now = std::max(hottest_now, sample.temperature_c);

      const std::lock_guard lock(mutex);
      samples.sensors.push_back(sample);
      note_idle_reading(sample, infos[i]);
      if (pcie) infos[i].pcie = pcie;
      pcie_read_[i] = infos[i].pcie.has_value();
    }
    MemorySample memory = read_memory_use(model_pids_);
    memory.at_ns -= origin_;
    const std::lock_guard lock(mutex);
    hottest = hottest_now;
    samples.memory.push_back(memory);
    if (!thorough) return;
    sample_wanted = false;
    changed.notify_all();
  }

  void find_engine(const EngineRoot& followed) {
    if (followed.pid == 0 || !process_name(followed.pid)) return;
    model_pids_ = model_processes(followed);
    for (std::size_t i = 0; i < sensors_.size(); ++i) {
      std::unique_lock using_sensor(sensors_[i]->in_use);
      Count bytes;
      const auto holds = holds_engine(*sensors_[i], model_pids_, latest_[i], bytes);
      using_sensor.unlock();
      const std::lock_guard lock(mutex);
      infos[i].engine_bytes = std::max(infos[i].engine_bytes, bytes);
      if (infos[i].holds_engine != true) infos[i].holds_engine = holds;
    }
  }

  const std::vector<std::shared_ptr<Sensor>> sensors_;
  const Nanos origin_;
  std::vector<SensorSample> latest_ = std::vector<SensorSample>(sensors_.size());
  std::vector<bool> pcie_read_ = std::vector<bool>(sensors_.size());
  std::vector<int> model_pids_;
};

Sampler::Sampler(const Sensors& sensors, Nanos origin)
    : work_(std::make_shared<Work>(sensors, origin)), thread_([work = work_] { work->run(); }) {
  std::unique_lock lock(work_->mutex);
  work_->changed.wait_for(lock, std::chrono::nanoseconds(kSensorPatience),
                          [this] { return !work_->samples.memory.empty(); });
}

Sampler::~Sampler() { stop(); }

void Sampler::stop() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(work_->mutex);
  work_->stopping = true;
  work_->changed.notify_all();
  const bool ended =
      work_->changed.wait_for(lock, std::chrono::nanoseconds(kSensorPatience), [this] { return work_->ended; });
  lock.unlock();
  if (ended) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Sampler::follow_engine(const EngineRoot& engine) {
  const std::lock_guard lock(work_->mutex);
  // Until the model was named, other models' processes passed for the engine's.
  if (engine.model_marker != work_->engine.model_marker) {
    for (SensorInfo& info : work_->infos) {
      info.holds_engine.reset();
      info.engine_bytes.reset();
    }
  }
  work_->engine = engine;
  work_->look_again = true;
}

void Sampler::sample_now() {
  std::unique_lock lock(work_->mutex);
  work_->sample_wanted = true;
  work_->changed.notify_all();
  work_->changed.wait_for(lock, std::chrono::nanoseconds(kSensorPatience), [this] { return !work_->sample_wanted; });
}

Count Sampler::hottest_gpu() const {
  const std::lock_guard lock(work_->mutex);
  return work_->hottest;
}

void Sampler::finish(std::vector<SensorInfo>& infos, Raw& raw) {
  stop();
  const std::lock_guard lock(work_->mutex);
  infos = work_->infos;
  raw.sensors = std::exchange(work_->samples.sensors, {});
  raw.memory = std::exchange(work_->samples.memory, {});
}

}  // namespace tokdyno
