#include "workflow/doctor.hpp"

#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "engine/kinds.hpp"
#include "host/sampler.hpp"
#include "host/snapshot.hpp"
#include "record/settings.hpp"

namespace tokdyno {
namespace {

void watch_sensors(Sensors& sensors, double seconds, Diagnosis& diagnosis) {
  show_progress(fmt::format("Watching the sensors for {}", format_duration(seconds)));
  // The first readings of a driver that was asleep are stale.
  for (const auto& sensor : sensors.all) ask_sensor(sensor, [](Sensor& asked) { return asked.read(true); });
  if (!sensors.all.empty()) wait_for(500 * kMillisecond);
  const Nanos origin = now();
  Sampler sampler(sensors, origin);
  const Nanos start = now() - origin;
  diagnosis.watch_started = format_started(wall_now());
  wait_for(from_seconds(seconds));
  const Windows watch{{start, now() - origin}};
  std::vector<SensorInfo> infos;
  Raw raw;
  sampler.finish(infos, raw);
  show_progress("");
  diagnosis.watch_s = to_seconds(length_of(watch));
  diagnosis.sampler_cpu_percent = 100 * to_seconds(sampler.cpu_time()) / diagnosis.watch_s;

  for (std::size_t i = 0; i < infos.size(); ++i) {
    Traces::Trace trace{&infos[i], {}};
    for (const SensorSample& sample : raw.sensors) {
      if (std::cmp_equal(sample.sensor, i)) trace.samples.push_back(&sample);
    }
    if (trace.samples.empty()) {
      diagnosis.missing.push_back(infos[i].name + ": its driver did not answer.");
      continue;
    }
    diagnosis.sensors.push_back({infos[i], *trace.samples.back(), energy_of({trace}, watch)});
  }
}

}  // namespace

Diagnosis diagnose(const Lab& lab, double seconds) {
  const UserSettings user = read_user_settings();
  Sensors sensors = find_sensors();
  Diagnosis diagnosis{.hardware = take_snapshot(sensors, user.label),
                      .lab = lab.root(),
                      .settings = user_settings_file(),
                      .hosted_model = user.hosted.has_value(),
                      .missing = sensors.missing};
  diagnosis.machine = machine_hash(diagnosis.hardware);
  watch_sensors(sensors, seconds, diagnosis);
  for (const auto& [program, use] : {std::pair{"llama-server", "llama.cpp configs and .gguf targets"},
                                     {"llama-bench", "llama-bench's depth ladder"},
                                     {"ollama", "Ollama configs"},
                                     {"vllm", "vLLM configs"},
                                     {"curl", "downloads by `tokdyno init`"}}) {
    const auto found = find_program(program);
    diagnosis.programs[program] = found ? MaybeText(*found) : std::nullopt;
    if (!found) diagnosis.missing.push_back(fmt::format("For {}: put {} on PATH.", use, program));
  }
  for (const auto& [url, name] : find_local_engines())
    diagnosis.servers.push_back(fmt::format("{} at {}", name, url.text()));
  return diagnosis;
}

}  // namespace tokdyno
