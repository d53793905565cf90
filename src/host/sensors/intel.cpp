// Intel's cards, through the xe or the i915 driver. An integrated GPU has no sensors of its own.

#include <array>

#include "host/sensors/drm.hpp"
#include "os/files.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// The reasons for which the card lowers its clock. Each is a file, and has the bit of its place here. The first four
// are heat, and the rest are power limits.
constexpr std::array kIntelReasons{"thermal", "prochot", "ratl", "vr_thermalert", "pl1", "pl2", "pl4", "vr_tdc"};
constexpr std::int64_t kIntelThrottleMask = 0xF;

class IntelGpu final : public Sensor {
 public:
  explicit IntelGpu(DrmCard card) : card_(std::move(card)) {
    const Path tile = card_.device / "tile0/gt0";
    const bool is_xe = is_folder(tile) || read_line(card_.hwmon / "name") == "xe";
    const Path gt = card_.card / "gt/gt0";
    clock_file_ = is_xe ? tile / "freq0/act_freq" : gt / "rps_act_freq_mhz";
    idle_time_file_ = is_xe ? tile / "gtidle/idle_residency_ms" : gt / "rc6_residency_ms";
    reason_prefix_ = is_xe ? tile / "freq0/throttle/reason_" : gt / "throttle_reason_";
    // On xe, the first channel is the whole card and the second is the chip. Some cards have only the second.
    const bool has_first_channel = is_file(card_.hwmon / "energy1_input");
    energy_file_ = card_.hwmon / (has_first_channel ? "energy1_input" : "energy2_input");

    const MaybeText name = name_in_pci_ids(card_);
    const std::string chip = read_line(card_.device / "device");
    knows_its_model = name.has_value();
    gpu = {.model = "Intel " + name.value_or("GPU " + chip), .driver = is_xe ? "xe" : "i915"};
    info = {.name = gpu->model,
            .source = *gpu->driver,
            .scope = is_xe && has_first_channel ? "board" : "chip",
            .throttle_mask = kIntelThrottleMask};
    maker = "Intel";
    has_baseline = true;
    refresh();
  }

  void refresh() override {
    Sensor::refresh();
    gpu->identity = fmt::format("intel {} {:.0f}", read_line(card_.device / "device"), gpu->power_limit_w.value_or(0));
  }

  // The card has counters of energy and of idle time. Power and utilisation are their rises since the last sample.
  SensorSample read(bool /*thorough*/) override {
    SensorSample sample{.at_ns = now(),
                        .energy_uj = read_count(energy_file_),
                        .temperature_c = scaled(first_of({"temp1_input", "temp2_input"}), 1000),
                        .clock_mhz = read_count(clock_file_),
                        .throttle_bits = throttle_bits()};
    const Count idle_ms = read_count(idle_time_file_);
    const Nanos elapsed = sample.at_ns - previous_.at_ns;
    if (elapsed < kSampleInterval / 2) {
      sample.power_mw = previous_.power_mw;
      sample.busy_percent = previous_.busy_percent;
      return sample;
    }
    const bool follows_the_last_sample = elapsed < 2 * kSecond;
    if (follows_the_last_sample && previous_.energy_uj && sample.energy_uj >= previous_.energy_uj)
      sample.power_mw = std::llround(static_cast<double>(*sample.energy_uj - *previous_.energy_uj) / to_ms(elapsed));
    if (follows_the_last_sample && idle_ms && previous_idle_ms_) {
      const double idle_share = static_cast<double>(*idle_ms - *previous_idle_ms_) / to_ms(elapsed);
      sample.busy_percent = std::llround(100 * std::clamp(1 - idle_share, 0.0, 1.0));
    }
    previous_ = sample;
    previous_idle_ms_ = idle_ms;
    return sample;
  }

  std::optional<std::vector<GpuProcess>> processes(const std::vector<int>& wanted) override {
    return drm_processes(card_, wanted, {"drm-resident-vram0:", "drm-resident-local0:"});
  }

  // A limit of 0 means that it is switched off.
  Figure power_limit_w() override {
    return scaled(first_of({"power1_max", "power2_max", "power1_cap", "power2_cap"}), 1'000'000);
  }

  // The chip sits behind a switch on the card, and always reports Gen1 x1. The link that counts is the switch's.
  MaybeText pcie() override { return pcie_link_of(card_.device.parent_path().parent_path()); }

 private:
  // Returns the first reading above 0 of these files of hwmon.
  [[nodiscard]] Count first_of(std::initializer_list<const char*> files) const {
    for (const char* file : files) {
      if (const Count value = read_count(card_.hwmon / file); value > 0) return value;
    }
    return std::nullopt;
  }

  [[nodiscard]] Count throttle_bits() const {
    Count bits;
    for (std::size_t bit = 0; bit < kIntelReasons.size(); ++bit) {
      const Count is_set = read_count(reason_prefix_ + kIntelReasons[bit]);
      if (is_set) bits = bits.value_or(0) | (*is_set != 0 ? std::int64_t{1} << bit : 0);
    }
    return bits;
  }

  DrmCard card_;
  Path energy_file_;
  Path clock_file_;
  Path idle_time_file_;
  std::string reason_prefix_;
  SensorSample previous_;
  Count previous_idle_ms_;
};

void find_intel_gpus(Sensors& found) {
  constexpr std::string_view kIntelVendorId = "0x8086";
  for (DrmCard& card : find_drm_cards(kIntelVendorId)) {
    if (is_file(card.hwmon / "energy1_input") || is_file(card.hwmon / "energy2_input")) {
      found.all.push_back(std::make_unique<IntelGpu>(std::move(card)));
    } else {
      found.missing.emplace_back(
          "An Intel GPU has no energy counter, as is usual for an integrated one. Its speeds are measured all the "
          "same.");
    }
  }
}

}  // namespace

extern const SensorSource kIntelGpus{find_intel_gpus};

}  // namespace tokdyno
