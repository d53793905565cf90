#include "record/hardware.hpp"

#include "base/hash.hpp"

namespace tokdyno {

std::string machine_hash(const Hardware& hardware) {
  // Firmware and drivers reserve slightly different amounts from boot to boot.
  const auto gib = [](const Count& bytes) { return std::lround(static_cast<double>(bytes.value_or(0)) / kGiB); };
  Strings gpus;
  for (const Gpu& gpu : hardware.gpus) {
    gpus.push_back(fmt::format("{} {} {:.0f}", gpu.model, gib(gpu.memory_bytes), gpu.power_limit_w.value_or(0)));
  }
  std::ranges::sort(gpus);
  return short_hash(fmt::format("tokdyno machine 1\n{}\n{}\n{}\n{}\n{}", hardware.cpu, hardware.threads,
                                gib(hardware.ram_bytes), hardware.label.value_or(""), join(gpus, "\n")));
}

}  // namespace tokdyno
