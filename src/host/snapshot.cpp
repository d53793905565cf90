#include "host/snapshot.hpp"

#include "os/machine.hpp"

namespace tokdyno {
namespace {

// A laptop's firmware moves watts between its CPU and its GPU all the time.
bool has_a_moving_power_limit(const Gpu& gpu) { return contains(gpu.model, "Laptop") || contains(gpu.model, "Max-Q"); }

}  // namespace

Hardware take_snapshot(const Sensors& sensors, const MaybeText& label) {
  const MachineFacts facts = read_machine_facts();
  Hardware hardware{.label = label,
                    .cpu = facts.cpu,
                    .cores = facts.cores,
                    .threads = facts.threads,
                    .cpu_governor = facts.cpu_governor,
                    .cpu_clock_cap_mhz = facts.cpu_clock_cap_mhz,
                    .ram_bytes = facts.ram_bytes,
                    .os = facts.os,
                    .kernel = facts.kernel,
                    .on_battery = facts.on_battery};
  for (const auto& sensor : sensors.all) {
    if (sensor->gpu) hardware.gpus.push_back(*sensor->gpu);
  }
  return hardware;
}

void add_engines_view(const CardChoice& choice, Hardware& hardware) {
  for (std::size_t number = 0; number < choice.cards.size(); ++number) {
    const GpuCard& card = choice.cards[number];
    if (!card.device) continue;
    if (!card.sensor) hardware.gpus.push_back({.unified_memory = card.is_integrated(), .has_sensor = false});
    Gpu& gpu = hardware.gpus[number];
    if (!gpu.memory_bytes) {
      if (card.sensor) gpu.identity = identity_of(gpu);
      gpu.memory_bytes = card.device->memory_bytes;
    }
    gpu.model = card.model();
    if (std::ranges::contains(choice.used, static_cast<std::int64_t>(number))) gpu.device = card.device->name;
  }
}

Strings changed_power_limits(const Hardware& before, const std::vector<SensorInfo>& used, Sensors& sensors) {
  refresh_power_limits(sensors);
  Strings changes;
  for (std::size_t i = 0; i < sensors.gpu_count(); ++i) {
    const Gpu& gpu = before.gpus[i];
    const Figure limit_now = sensors.all[i]->gpu->power_limit_w;
    if (!gpu.power_limit_w || limit_now == gpu.power_limit_w) continue;
    if (used[i].holds_engine == false || has_a_moving_power_limit(gpu)) continue;
    changes.push_back(
        fmt::format("the power limit of {} went from {:.0f} W to {:.0f} W", gpu.model, *gpu.power_limit_w, *limit_now));
  }
  return changes;
}

}  // namespace tokdyno
