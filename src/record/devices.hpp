#pragma once

#include "base/values.hpp"
#include "formats/codec.hpp"

namespace tokdyno {

// A GPU as an engine lists it. An engine may list a GPU for which there is no sensor.
struct Device {
  std::string name;  // "Vulkan0"
  std::string model;
  Count memory_bytes;
  bool integrated = false;  // it shares the CPU's memory
  Count free_bytes;         // at the moment of the listing. It is not stored

  // "Vulkan" for "Vulkan0".
  [[nodiscard]] std::string backend() const { return name.substr(0, name.find_first_of("0123456789")); }
};
BOOST_DESCRIBE_STRUCT(Device, (), (name, model, memory_bytes, integrated))

// What an engine put in the memory of one device. System memory is the device "CPU".
struct DeviceShare {
  std::string device;
  std::int64_t weights_bytes = 0;
  Count cache_bytes;

  [[nodiscard]] bool is_gpu() const { return device != "CPU"; }
};
BOOST_DESCRIBE_STRUCT(DeviceShare, (), (device, weights_bytes, cache_bytes))

struct ModelPlacement {
  Count layers;      // the output layer counts as one
  Count gpu_layers;  // these are the model's last layers
  std::vector<DeviceShare> shares;

  [[nodiscard]] std::int64_t gpu_bytes() const {
    std::int64_t total = 0;
    for (const DeviceShare& share : shares) total += share.is_gpu() ? share.weights_bytes : 0;
    return total;
  }
  [[nodiscard]] bool uses_a_gpu() const { return std::ranges::any_of(shares, &DeviceShare::is_gpu); }
};
BOOST_DESCRIBE_STRUCT(ModelPlacement, (), (layers, gpu_layers, shares))

}  // namespace tokdyno
