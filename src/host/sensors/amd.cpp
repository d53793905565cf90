#include <array>
#include <cstring>

#include "host/sensors/sensor.hpp"
#include "os/files.hpp"
#include "os/linux/kernel_files.hpp"
#include "os/process_info.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// These bits of indep_throttle_status mean throttling: temperatures, regulator heat and PROCHOT. The low bits are power
// and current limits.
constexpr std::int64_t kAmdThrottleMask = std::int64_t{0xFFFF} << 32;
// Vulkan opens every GPU to list it. Less than this is no model.
constexpr std::int64_t kLeastUse = 32 * kMiB;

Count scaled(const Count& value, std::int64_t divisor) { return value ? Count(*value / divisor) : std::nullopt; }

// gpu_metrics is a C struct that starts with its size and version. These versions have the throttle word.
Count throttle_word(const std::string& metrics) {
  if (metrics.size() < 4) return std::nullopt;
  const int format = static_cast<unsigned char>(metrics[2]);
  const int content = static_cast<unsigned char>(metrics[3]);
  std::size_t offset = 0;
  if (format == 1 && content == 3) offset = 112;
  if (format == 2 && content >= 2 && content <= 4) offset = 120;
  std::int64_t word = 0;
  if (offset == 0 || metrics.size() < offset + sizeof word) return std::nullopt;
  std::memcpy(&word, metrics.data() + offset, sizeof word);
  return word == -1 ? std::nullopt : Count(word);
}

class AmdGpu final : public Sensor {
 public:
  AmdGpu(const Path& device, std::size_t index) : device_(device), address_(fs::weakly_canonical(device).filename()) {
    if (const auto monitors = list_folder(device / "hwmon"); !monitors.empty()) hwmon_ = monitors.front();
    const Count vram = read_count(device / "mem_info_vram_total");
    const Count gtt = read_count(device / "mem_info_gtt_total");
    const std::string metrics = read_if_present(device / "gpu_metrics").value_or("");
    // Formats from 2 on are the APUs'. Their VRAM is a small carve-out, and models live in GTT, which is system RAM.
    const bool has_an_apus_memory = vram && gtt && *vram <= 2048 * kMiB && *gtt > 4 * *vram;
    const bool apu = metrics.size() >= 4 ? metrics[2] >= 2 : has_an_apus_memory;
    std::string model = read_line(device / "product_name");
    if (model.empty()) model = "AMD GPU " + read_line(device / "device");
    gpu = {.model = model,
           .memory_bytes = apu && vram ? Count(*vram + gtt.value_or(0)) : vram,
           .unified_memory = apu,
           .driver = "amdgpu",
           .power_limit_w = power_limit_w()};
    info = {.name = model,
            .source = "amdgpu",
            .scope = apu ? "package, CPU included" : "chip",
            .throttle_mask = kAmdThrottleMask};
    selector["ROCR_VISIBLE_DEVICES"] = std::to_string(index);
    has_baseline = true;  // other users' processes, the desktop's among them, are hidden
  }

  SensorSample read(bool /*thorough*/) override {
    const Count power = read_count(hwmon_ / "power1_input");
    return {.at_ns = now(),
            .power_mw = scaled(power ? power : read_count(hwmon_ / "power1_average"), 1000),
            .temperature_c = scaled(read_count(hwmon_ / "temp1_input"), 1000),
            .clock_mhz = scaled(read_count(hwmon_ / "freq1_input"), 1'000'000),
            .memory_clock_mhz = scaled(read_count(hwmon_ / "freq2_input"), 1'000'000),
            .busy_percent = read_count(device_ / "gpu_busy_percent"),
            .memory_bytes = read_count(device_ / "mem_info_vram_used"),
            .gtt_bytes = read_count(device_ / "mem_info_gtt_used"),
            .throttle_bits = throttle_word(read_if_present(device_ / "gpu_metrics").value_or(""))};
  }

  std::optional<std::vector<GpuProcess>> processes(const std::vector<int>& wanted) override {
    std::vector<GpuProcess> found;
    const std::vector<int> candidates = wanted.empty() ? all_processes() : wanted;
    for (const int pid : candidates) {
      const bool rocm = is_folder(sysfs() / "class/kfd/kfd/proc" / std::to_string(pid));
      if (const std::int64_t bytes = memory_of(pid); bytes >= kLeastUse) found.push_back({pid, bytes, !rocm});
    }
    // Older kernels leave ROCm's memory out of fdinfo, so finding nothing does not show that a process is absent.
    return found.empty() && !wanted.empty() ? std::nullopt : std::optional(found);
  }

  Figure power_limit_w() override { return scaled(read_count(hwmon_ / "power1_cap"), 1'000'000); }

  MaybeText pcie() override {
    const std::string speed = read_line(device_ / "current_link_speed");
    const Count width = read_count(device_ / "current_link_width");
    constexpr std::array kSpeeds{"2.5 ", "5.0 ", "8.0 ", "16.0 ", "32.0 ", "64.0 "};
    const auto* found = std::ranges::find_if(kSpeeds, [&](const char* known) { return speed.starts_with(known); });
    if (found == kSpeeds.end() || !width || gpu->unified_memory) return std::nullopt;
    return fmt::format("Gen{} x{}", found - kSpeeds.begin() + 1, *width);
  }

 private:
  [[nodiscard]] std::int64_t memory_of(int pid) const {
    std::set<std::int64_t> clients;  // one client can be behind several descriptors
    std::int64_t bytes = 0;
    for (const Path& file : list_folder(fmt::format("/proc/{}/fdinfo", pid))) {
      const std::string text = read_if_present(file).value_or("");
      if (!contains(text, address_)) continue;
      const std::int64_t client = labelled_number(text, "drm-client-id:").value_or(-1);
      if (clients.contains(client)) continue;
      clients.insert(client);
      bytes +=
          labelled_number(text, "drm-memory-vram:").value_or(0) + labelled_number(text, "drm-memory-gtt:").value_or(0);
    }
    return bytes;
  }

  Path device_;
  std::string address_;
  Path hwmon_ = "/nonexistent";
};

void find_amd_gpus(Sensors& found) {
  std::set<Path> devices;  // by PCI address, since card numbers can change
  for (const Path& card : list_folder(sysfs() / "class/drm")) {
    const std::string name = card.filename();
    if (!name.starts_with("card") || !to_integer(name.substr(4))) continue;
    const std::string vendor = read_line(card / "device/vendor");
    constexpr std::string_view kAmdVendorId = "0x1002";
    constexpr std::string_view kIntelVendorId = "0x8086";
    if (vendor == kAmdVendorId) devices.insert(fs::weakly_canonical(card / "device"));
    if (vendor == kIntelVendorId) found.missing.emplace_back("Intel GPUs: tokdyno does not read their sensors.");
  }
  std::size_t index = 0;
  for (const Path& device : devices) {
    found.all.push_back(std::make_unique<AmdGpu>(device, index));
    ++index;
  }
}

}  // namespace

extern const SensorSource kAmdGpus{find_amd_gpus};

}  // namespace tokdyno
