#include "host/sensors/drm.hpp"

#include <array>
#include <set>

#include "base/pattern.hpp"
#include "os/files.hpp"
#include "os/linux/kernel_files.hpp"
#include "os/process_info.hpp"

namespace tokdyno {
namespace {

std::int64_t drm_memory_of(int pid, const std::string& address, const Strings& labels) {
  std::set<std::int64_t> clients;  // one client can be behind several descriptors
  std::int64_t bytes = 0;
  for (const Path& file : list_folder(fmt::format("/proc/{}/fdinfo", pid))) {
    const std::string text = read_if_present(file).value_or("");
    if (!contains(text, address)) continue;
    const bool is_new_client = clients.insert(labelled_number(text, "drm-client-id:").value_or(-1)).second;
    if (!is_new_client) continue;
    for (const std::string& label : labels) bytes += labelled_number(text, label).value_or(0);
  }
  return bytes;
}

}  // namespace

std::vector<DrmCard> find_drm_cards(std::string_view vendor_id) {
  std::vector<DrmCard> cards;
  for (const Path& card : list_folder(sysfs() / "class/drm")) {
    const std::string name = card.filename();
    if (!name.starts_with("card") || !to_integer(name.substr(4))) continue;
    if (read_line(card / "device/vendor") != vendor_id) continue;
    const Path device = fs::weakly_canonical(card / "device");
    const std::vector<Path> monitors = list_folder(device / "hwmon");
    cards.push_back({card, device, monitors.empty() ? device / "hwmon/none" : monitors.front()});
  }
  std::ranges::sort(cards, {}, [](const DrmCard& card) { return std::pair(card.device.filename(), card.device); });
  return cards;
}

std::optional<std::vector<GpuProcess>> drm_processes(const DrmCard& card, const std::vector<int>& wanted,
                                                     const Strings& labels) {
  std::vector<GpuProcess> found;
  for (const int pid : wanted.empty() ? all_processes() : wanted) {
    const std::int64_t bytes = drm_memory_of(pid, card.device.filename(), labels);
    if (bytes < GpuProcess::kLeastUse) continue;
    const bool uses_rocm = is_folder(sysfs() / "class/kfd/kfd/proc" / std::to_string(pid));
    found.push_back({.pid = pid, .bytes = bytes, .graphics = !uses_rocm});
  }
  return found.empty() && !wanted.empty() ? std::nullopt : std::optional(found);
}

MaybeText pcie_link_of(const Path& device) {
  const std::string speed = read_line(device / "current_link_speed");
  const Count width = read_count(device / "current_link_width");
  constexpr std::array kSpeeds{"2.5 ", "5.0 ", "8.0 ", "16.0 ", "32.0 ", "64.0 "};
  const auto* found = std::ranges::find_if(kSpeeds, [&](const char* known) { return speed.starts_with(known); });
  if (found == kSpeeds.end() || !width) return std::nullopt;
  return fmt::format("Gen{} x{}", found - kSpeeds.begin() + 1, *width);
}

MaybeText name_in_pci_ids(const DrmCard& card) {
  const auto id_in = [&](const char* file) { return replace_all(read_line(card.device / file), "0x", ""); };
  for (const char* file : {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"}) {
    const std::string ids = read_if_present(file).value_or("");
    // A vendor's line is followed by one for each of its chips, such as "\t56a0  DG2 [Arc A770]".
    const auto vendor = ids.find(fmt::format("\n{}  ", id_in("vendor")));
    const auto chip = ids.find(fmt::format("\n\t{}  ", id_in("device")), vendor);
    if (chip == std::string::npos) continue;
    const std::string_view lines_between = std::string_view(ids).substr(vendor + 1, chip - vendor - 1);
    const bool is_another_vendors = Pattern(R"(\n[0-9a-f])").find(lines_between).has_value();
    const auto name = Pattern(R"(\A\n[^\n\[]*\[([^\]/\n]+)\])").find(std::string_view(ids).substr(chip, 200));
    if (name && !is_another_vendors) return (*name)[1];
  }
  return std::nullopt;
}

}  // namespace tokdyno
