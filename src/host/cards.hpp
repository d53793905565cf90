#pragma once

// The machine's GPUs, put together from its sensors and from an engine's own list.

#include "host/claim.hpp"
#include "host/sensors/sensor.hpp"
#include "record/devices.hpp"

namespace tokdyno {

// One GPU. Its number, as `tokdyno doctor` and a config's `gpus` give it, is its place in the list of cards.
struct GpuCard {
  std::shared_ptr<Sensor> sensor;  // null for a GPU that only the engine lists
  std::optional<Device> device;    // null for a GPU that the engine does not list
  bool is_allowed = true;          // false where a variable such as CUDA_VISIBLE_DEVICES leaves it out
  // Cards of one model cannot be told apart in Vulkan's list, so `device` may really be any of these other cards.
  std::vector<std::int64_t> twins;

  [[nodiscard]] std::string model() const;
  [[nodiscard]] bool is_integrated() const;
};
using GpuCards = std::vector<GpuCard>;

// Lists the GPUs that have a sensor, and then those that only the engine lists. `devices` is the engine's list, as it
// gives it with the variables of `environment`.
GpuCards list_cards(const Sensors& sensors, const std::vector<Device>& devices, const Environment& environment);

// How to tie an engine to its GPUs.
struct CardChoice {
  GpuCards cards;
  std::vector<std::int64_t> used;  // those that the engine will use, as far as its list tells
  GpuChoice claimed;               // those to lock, and to wait for
  Environment variables;           // to set for the engine
  // The engine's names of the cards in use, where no variable can hide the others from it.
  std::optional<Strings> device_names;

  [[nodiscard]] const GpuCard& card(std::int64_t number) const { return cards[static_cast<std::size_t>(number)]; }
  // Takes the engine's devices of these names for the cards in use.
  void keep_to(const Strings& names);
};
// `asked` is a config's `gpus`. It refuses a GPU that is not there, or that a scheduler or the engine rules out.
CardChoice choose_cards(GpuCards cards, const GpuChoice& asked, const Environment& environment);

}  // namespace tokdyno
