#pragma once

#include "record/raw.hpp"

namespace tokdyno {

struct Gpu {
  std::string model;
  Count memory_bytes;
  bool unified_memory = false;
  MaybeText driver;
  MaybeText runtime;
  Figure power_limit_w;
  Count max_clock_mhz;
  Count clock_cap_mhz;
  MaybeText device;        // the engine's name for it, such as "Vulkan0", if the engine was given it
  bool has_sensor = true;  // those that only the engine lists come last, and are no part of the machine's hash
  // What stands for it in the machine's hash, where its name, memory or power limit cannot always be read.
  MaybeText identity;
};
BOOST_DESCRIBE_STRUCT(Gpu, (),
                      (model, memory_bytes, unified_memory, driver, runtime, power_limit_w, max_clock_mhz,
                       clock_cap_mhz, device, has_sensor, identity))

struct Hardware {
  MaybeText label;
  std::string cpu;
  std::int64_t cores = 0;
  std::int64_t threads = 0;
  MaybeText cpu_governor;
  Count cpu_clock_cap_mhz;
  Count ram_bytes;
  std::string os;
  std::string kernel;
  std::optional<bool> on_battery;
  std::vector<Gpu> gpus;
};
BOOST_DESCRIBE_STRUCT(Hardware, (),
                      (label, cpu, cores, threads, cpu_governor, cpu_clock_cap_mhz, ram_bytes, os, kernel, on_battery,
                       gpus))

// A source of SensorSamples.
struct SensorInfo {
  std::string name;
  std::string source;  // "NVML", "amdgpu", "RAPL"
  bool gpu = true;
  std::string scope;  // what its power covers: "board", "package"
  Count energy_range_uj;
  std::int64_t throttle_mask = 0;
  std::optional<SensorSample> idle;  // before the engine had work
  bool was_asleep = false;           // then `idle` is its first reading after it woke
  bool was_busy_before = false;      // with other work, before the engine had any
  // Null where the engine's processes or the GPU's cannot be listed.
  std::optional<bool> holds_engine;
  Count engine_bytes;
  MaybeText pcie;  // read under load
};
BOOST_DESCRIBE_STRUCT(SensorInfo, (),
                      (name, source, gpu, scope, energy_range_uj, throttle_mask, idle, was_asleep, was_busy_before,
                       holds_engine, engine_bytes, pcie))

// What stands for a GPU in the machine's hash.
std::string identity_of(const Gpu& gpu);
// Identifies a machine by the models of its CPU and GPUs, its RAM, its power limits and its label. Drivers and kernels
// change under one machine, so they are left out.
std::string machine_hash(const Hardware& hardware);

}  // namespace tokdyno
