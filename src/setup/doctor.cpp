#include "setup/doctor.hpp"

#include "engine/connect.hpp"
#include "engine/launch.hpp"
#include "host/sampler.hpp"
#include "host/snapshot.hpp"
#include "host/witness.hpp"
#include "os/console.hpp"
#include "os/interrupt.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// Watches the machine as a run would that sent the engine one request a second.
void wait_as_a_run_does(const Sensors& sensors, const std::optional<int>& engine_pid, Nanos time) {
  if (!engine_pid) {
    wait_for(time);
    return;
  }
  Witness witness(sensors, {*engine_pid});
  const Nanos end = now() + time;
  while (now() < end) {
    witness.begin();
    wait_for(std::min(kSecond, end - now()));
    witness.end();
  }
}

void watch_sensors(Sensors& sensors, const std::optional<int>& engine_pid, double seconds, Diagnosis& diagnosis) {
  show_progress(fmt::format("Watching the sensors for {}", format_duration(seconds)));
  // The first readings of a driver that was asleep are stale.
  for (const auto& sensor : sensors.all) ask_sensor(sensor, [](Sensor& asked) { return asked.read(true); });
  if (!sensors.all.empty()) wait_for(500 * kMillisecond);
  const Nanos origin = now();
  Sampler sampler(sensors, origin);
  if (engine_pid) sampler.follow_engine({*engine_pid});
  const Nanos cpu_before = process_cpu_time(own_pid()).value_or(0);
  const Nanos start = now() - origin;
  diagnosis.watch_started = format_started(wall_now());
  wait_as_a_run_does(sensors, engine_pid, from_seconds(seconds));
  const Nanos cpu_used = process_cpu_time(own_pid()).value_or(0) - cpu_before;
  const Windows watch{{start, now() - origin}};
  std::vector<SensorInfo> infos;
  Raw raw;
  sampler.finish(infos, raw);
  show_progress("");
  diagnosis.watch_s = to_seconds(length_of(watch));
  diagnosis.sampler_cpu_percent = 100 * to_seconds(cpu_used) / diagnosis.watch_s;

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
  const DeviceList listed = devices_of({.engine = std::string(default_engine_for({}).name)});
  const CardChoice choice =
      choose_cards(list_cards(sensors, listed.devices, environment()), std::nullopt, environment());
  add_engines_view(choice, diagnosis.hardware);
  if (listed.backend == "CPU" && sensors.has_gpu())
    diagnosis.missing.emplace_back("The llama-server on PATH finds no GPU. Install a build of llama.cpp for yours.");
  std::optional<int> engine_pid;
  for (const auto& [url, name] : find_local_engines()) {
    diagnosis.servers.push_back(fmt::format("{} at {}", name, url.text()));
    if (!engine_pid) engine_pid = find_listener(url.port, server_programs()).engine_pid;
  }
  watch_sensors(sensors, engine_pid, seconds, diagnosis);
  std::vector<EngineProgram> programs;
  for (const EngineKind* kind : launchable_engines()) programs.append_range(kind->launcher->programs);
  programs.push_back({"curl", "downloads by `tokdyno init`"});
  for (const auto& [program, use] : programs) {
    const auto found = find_program(program);
    diagnosis.programs[program] = found ? MaybeText(*found) : std::nullopt;
    if (!found) diagnosis.missing.push_back(fmt::format("For {}: put {} on PATH.", use, program));
  }
  return diagnosis;
}

}  // namespace tokdyno
