#pragma once

// What Linux shows alike of AMD's and Intel's GPUs, under /sys/class/drm and in /proc.

#include "host/sensors/sensor.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

struct DrmCard {
  Path card;    // /sys/class/drm/card1
  Path device;  // its PCI device, whose folder is named after its address
  Path hwmon;   // a folder that does not exist, where the card has no sensors
};

// Lists the cards of a PCI vendor, such as "0x1002", by address. Their numbers can change from boot to boot.
std::vector<DrmCard> find_drm_cards(std::string_view vendor_id);

// Lists the processes that hold memory on the card. `labels` are the lines of fdinfo that count that memory. An empty
// `wanted` means all processes. Returns null if none of `wanted` is found, since older kernels show too little.
std::optional<std::vector<GpuProcess>> drm_processes(const DrmCard& card, const std::vector<int>& wanted,
                                                     const Strings& labels);

// Describes the PCIe link of a device or a bridge, as in "Gen4 x16".
MaybeText pcie_link_of(const Path& device);

// Looks a card up in the system's pci.ids. It gives null where that names several models, as it does for many chips.
MaybeText name_in_pci_ids(const DrmCard& card);

inline Count scaled(const Count& value, std::int64_t divisor) { return value ? Count(*value / divisor) : std::nullopt; }

}  // namespace tokdyno
