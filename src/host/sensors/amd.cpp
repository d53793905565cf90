#include <cstring>

#include "figures/stats.hpp"
#include "host/sensors/drm.hpp"
#include "os/files.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// These bits of indep_throttle_status mean throttling: temperatures, regulator heat and PROCHOT. The low bits are power
// and current limits.
constexpr std::int64_t kAmdThrottleMask = std::int64_t{0xFFFF} << 32;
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

// Only professional cards have a product_name. Mesa and ROCm name the others from libdrm's list, whose lines read like
// "744C,\tC8,\tAMD Radeon RX 7900 XTX". Models of one chip differ in the revision, which is the second field.
MaybeText amd_model_name(const DrmCard& card) {
  if (MaybeText name = if_any(read_line(card.device / "product_name"))) return name;
  const auto id_in = [&](const char* file) { return upper(replace_all(read_line(card.device / file), "0x", "")); };
  const std::string start = fmt::format("{},\t{},\t", id_in("device"), id_in("revision"));
  const std::string ids = read_if_present("/usr/share/libdrm/amdgpu.ids").value_or("");
  for (const auto line : split(ids, '\n')) {
    if (line.starts_with(start)) return std::string(line.substr(start.size()));
  }
  const MaybeText name = name_in_pci_ids(card);
  return name ? MaybeText("AMD " + *name) : std::nullopt;
}

class AmdGpu final : public Sensor {
 public:
  AmdGpu(DrmCard card, std::size_t index) : card_(std::move(card)) {
    const Count vram = read_count(device_ / "mem_info_vram_total");
    const Count gtt = read_count(device_ / "mem_info_gtt_total");
    const std::string metrics = read_if_present(device_ / "gpu_metrics").value_or("");
    // Formats from 2 on are the APUs'. Their VRAM is a small carve-out, and models live in GTT, which is system RAM.
    const bool has_an_apus_memory = vram && gtt && *vram <= 2048 * kMiB && *gtt > 4 * *vram;
    const bool apu = metrics.size() >= 4 ? metrics[2] >= 2 : has_an_apus_memory && !is_asleep();
    const MaybeText model = amd_model_name(card_);
    knows_its_model = model.has_value();
    gpu = {.model = model.value_or("AMD GPU " + read_line(device_ / "device")),
           .memory_bytes = apu && vram ? Count(*vram + gtt.value_or(0)) : vram,
           .unified_memory = apu,
           .driver = "amdgpu"};
    info = {.name = gpu->model,
            .source = "amdgpu",
            .scope = apu ? "package, CPU included" : "chip",
            .throttle_mask = kAmdThrottleMask};
    maker = "AMD";
    selector = std::to_string(index);
    has_baseline = true;  // other users' processes, the desktop's among them, are hidden
    refresh();
  }

  // A card that sleeps gives no power limit. So the limit is a part of the identity only where someone has changed it.
  void refresh() override {
    wake();
    Sensor::refresh();
    const Figure usual_limit = scaled(read_count(hwmon_ / "power1_cap_default"), 1'000'000);
    if (usual_limit) has_a_changed_limit_ = gpu->power_limit_w != usual_limit;
    gpu->identity = fmt::format("amdgpu {} {} {}", read_line(device_ / "device"), read_line(device_ / "revision"),
                                std::lround(divide(gpu->memory_bytes, kGiB).value_or(0)));
    if (has_a_changed_limit_) *gpu->identity += fmt::format(" {:.0f}", gpu->power_limit_w.value_or(0));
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
    return drm_processes(card_, wanted, {"drm-memory-vram:", "drm-memory-gtt:"});
  }

  Figure power_limit_w() override { return scaled(read_count(hwmon_ / "power1_cap"), 1'000'000); }

  MaybeText pcie() override { return gpu->unified_memory ? std::nullopt : pcie_link_of(device_); }

 private:
  [[nodiscard]] bool is_asleep() const { return read_line(device_ / "power/runtime_status") == "suspended"; }

  // An idle card with no display goes to sleep, and then refuses to be read. Opening it wakes it for some seconds.
  void wake() const {
    if (!is_asleep()) return;
    for (const Path& node : list_folder(device_ / "drm")) {
      if (node.filename().string().starts_with("renderD")) std::ignore = open_to_read("/dev/dri" / node.filename());
    }
  }

  const DrmCard card_;
  const Path& device_ = card_.device;
  const Path& hwmon_ = card_.hwmon;
  bool has_a_changed_limit_ = false;
};

void find_amd_gpus(Sensors& found) {
  constexpr std::string_view kAmdVendorId = "0x1002";
  std::size_t index = 0;
  for (DrmCard& card : find_drm_cards(kAmdVendorId)) {
    found.all.push_back(std::make_unique<AmdGpu>(std::move(card), index));
    ++index;
  }
}

}  // namespace

extern const SensorSource kAmdGpus{find_amd_gpus};

}  // namespace tokdyno
