// The part of Recording that notes which GPUs the engine has, and where it put the model.

#include "host/snapshot.hpp"
#include "measure/recording.hpp"
#include "os/files.hpp"

namespace tokdyno {

void Recording::note_hardware() {
  refresh_power_limits(guard_.sensors());
  run.hardware = take_snapshot(guard_.sensors(), guard_.user.label);
  add_engines_view(cards_, *run.hardware);
  run.machine = machine_hash(*run.hardware);
}

void Recording::note_woken_gpus() {
  if (!run.hardware) return;
  const auto lacks_a_limit = [](const Gpu& gpu) { return gpu.has_sensor && gpu.identity && !gpu.power_limit_w; };
  if (std::ranges::none_of(run.hardware->gpus, lacks_a_limit)) return;
  refresh_power_limits(guard_.sensors());
  for (std::size_t i = 0; i < guard_.sensors().gpu_count(); ++i) {
    Gpu& noted = run.hardware->gpus[i];
    const Gpu& now = *guard_.sensors().all[i]->gpu;
    if (!lacks_a_limit(noted) || !now.power_limit_w) continue;
    noted.power_limit_w = now.power_limit_w;
    noted.identity = now.identity;
  }
  run.machine = machine_hash(*run.hardware);
}

void Recording::note_placement(const Path& log) {
  if (!run.launch || run.launch->placement) return;
  const auto read_placement = launcher_of(*target_.config).read_placement;
  if (read_placement == nullptr) return;
  run.launch->placement = read_placement(read_if_present(log).value_or(""));
  if (!run.launch->placement) return;

  // The engine may use fewer cards than it was given. One that lists none, as ik_llama.cpp, names its backend only
  // here.
  const std::vector<DeviceShare>& shares = run.launch->placement->shares;
  const auto gpu = std::ranges::find_if(shares, &DeviceShare::is_gpu);
  if (!run.launch->backend && gpu != shares.end() && target_.config->engine == default_engine_for({}).name)
    run.launch->backend = Device{gpu->device}.backend();
  const auto is_a_listed_device = [&](const DeviceShare& share) {
    return !share.is_gpu() || std::ranges::contains(run.launch->devices, share.device, &Device::name);
  };
  if (!std::ranges::all_of(shares, is_a_listed_device)) return;  // the weights are split across all of them
  const auto is_unused = [&](const std::string& name) {
    return !std::ranges::contains(shares, name, &DeviceShare::device);
  };
  std::erase_if(run.launch->devices, [&](const Device& device) { return is_unused(device.name); });
  for (Gpu& listed : run.hardware->gpus) {
    if (listed.device && is_unused(*listed.device)) listed.device.reset();
  }
}

void Recording::match_sensors_to_devices() {
  constexpr std::int64_t kLeastModelBytes = 512 * kMiB;
  for (std::size_t i = 0; i < std::min(cards_.cards.size(), run.sensors.size()); ++i) {
    const GpuCard& card = cards_.cards[i];
    if (!card.sensor) continue;
    SensorInfo& sensor = run.sensors[i];
    sensor.name = card.model();
    const bool was_claimed = !cards_.claimed || std::ranges::contains(*cards_.claimed, static_cast<std::int64_t>(i));
    if (!was_claimed && sensor.holds_engine == true && sensor.engine_bytes >= kLeastModelBytes)
      run.launch->mismatches.push_back(fmt::format("it also used GPU {}, which is not among its GPUs", i));
    // Where the sensor cannot list processes, the engine's own word decides.
    const bool engine_lists_gpus =
        std::ranges::any_of(cards_.cards, [](const GpuCard& any) { return any.device.has_value(); });
    if (sensor.holds_engine || !engine_lists_gpus || !card.twins.empty()) continue;
    const bool is_in_use = run.hardware->gpus[i].device.has_value();
    if (is_in_use && !sensor.was_busy_before) sensor.holds_engine = true;
    if (!is_in_use) sensor.holds_engine = false;
  }
}

}  // namespace tokdyno
