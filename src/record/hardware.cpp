#include "record/hardware.hpp"

#include "base/hash.hpp"

namespace tokdyno {

namespace {

// Firmware and drivers reserve slightly different amounts from boot to boot.
long whole_gib(const Count& bytes) { return std::lround(static_cast<double>(bytes.value_or(0)) / kGiB); }

}  // namespace

std::string identity_of(const Gpu& gpu) {
  if (gpu.identity) return *gpu.identity;
  return fmt::format("{} {} {:.0f}", gpu.model, whole_gib(gpu.memory_bytes), gpu.power_limit_w.value_or(0));
}

std::string machine_hash(const Hardware& hardware) {
  Strings gpus;
  for (const Gpu& gpu : hardware.gpus) {
    if (gpu.has_sensor) gpus.push_back(identity_of(gpu));
  }
  std::ranges::sort(gpus);
  return short_hash(fmt::format("tokdyno machine 1\n{}\n{}\n{}\n{}\n{}", hardware.cpu, hardware.threads,
                                whole_gib(hardware.ram_bytes), hardware.label.value_or(""), join(gpus, "\n")));
}

}  // namespace tokdyno
