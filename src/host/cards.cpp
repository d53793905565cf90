#include "host/cards.hpp"

#include <array>
#include <cctype>
#include <ranges>
#include <set>

#include "base/pattern.hpp"
#include "figures/stats.hpp"

namespace tokdyno {
namespace {

constexpr const char* kCudaList = "CUDA_VISIBLE_DEVICES";
constexpr const char* kRocrList = "ROCR_VISIBLE_DEVICES";
// HIP reads this list, or else CUDA's. Its numbers count only the cards that ROCR_VISIBLE_DEVICES leaves.
constexpr const char* kHipList = "HIP_VISIBLE_DEVICES";
constexpr const char* kVulkanList = "GGML_VK_VISIBLE_DEVICES";

// Whether the device's backend shows only the cards that its maker's variable lists.
bool follows_its_makers_list(const Device& device) { return device.backend() == "CUDA" || device.backend() == "ROCm"; }

// "Intel(R) Arc(TM) A770 Graphics (DG2)" gives "intelarca770".
std::string bare_model(const std::string& name) {
  std::string bare = lower(Pattern(R"((?i)\([^)]*\)|graphics)").replace(name, ""));
  std::erase_if(bare, [](unsigned char c) { return std::isalnum(c) == 0; });
  return bare;
}

std::string_view maker_of(const Device& device) {
  const std::string name = lower(device.model);
  const auto mentions = [&](const char* word) { return contains(name, word); };
  if (device.backend() == "ROCm" || std::ranges::any_of(std::array{"amd", "radeon", "radv"}, mentions)) return "AMD";
  if (mentions("intel")) return "Intel";
  const bool has_nvidias_words = std::ranges::any_of(std::array{"nvidia", "geforce", "tesla", "quadro"}, mentions);
  return device.backend() == "CUDA" || has_nvidias_words ? "NVIDIA" : "";
}

bool has_the_same_name(const Sensor& sensor, const Device& device) {
  return bare_model(sensor.gpu->model) == bare_model(device.model);
}

// Drivers name one card in different ways, so its maker and its memory may have to decide.
bool has_the_same_maker_and_memory(const Sensor& sensor, const Device& device) {
  if (sensor.maker != maker_of(device) || sensor.gpu->unified_memory || device.integrated) return false;
  // Intel's sensors give no memory size. Only its cards have sensors, and they have names such as "Arc A770".
  if (sensor.maker == "Intel") return Pattern(R"(\b[A-D]\d{2,3}M?\b|Max|Flex|DG\d|BMG)").find(device.model).has_value();
  const Figure ratio = divide(device.memory_bytes, sensor.gpu->memory_bytes);
  return ratio > 0.85 && ratio < 1.1;
}

// Each driver has its own idea of how much memory an integrated GPU has.
bool is_its_makers_integrated_gpu(const Sensor& sensor, const Device& device) {
  return sensor.maker == maker_of(device) && sensor.gpu->unified_memory;
}

// Marks the cards of one maker that a list such as "0,2" or "GPU-8f3c2a10" leaves out.
void apply_list(GpuCards& cards, std::string_view maker, const std::string& list) {
  const auto entries = split(list, ',');
  std::int64_t number = 0;
  for (GpuCard& card : cards) {
    if (card.sensor->maker != maker) continue;
    const auto names_it = [&](std::string_view entry) {
      // An id that the sensor cannot check, such as that of a part of a card, may be this card's.
      const bool is_unchecked = entry.starts_with("MIG-") || (entry.starts_with("GPU-") && maker != "NVIDIA");
      const bool is_its_id = entry.starts_with("GPU-") && card.sensor->selector.starts_with(entry);
      return to_integer(entry) == number || is_its_id || is_unchecked || entry == "all";
    };
    card.is_allowed = std::ranges::any_of(entries, names_it);
    ++number;
  }
}

bool has_maker(const GpuCards& cards, std::string_view maker) {
  return std::ranges::any_of(cards, [&](const GpuCard& card) { return card.sensor && card.sensor->maker == maker; });
}

void apply_lists(GpuCards& cards, const Environment& environment) {
  if (environment.contains(kCudaList)) apply_list(cards, "NVIDIA", environment.at(kCudaList));
  for (const char* name : {kRocrList, kHipList, kCudaList}) {
    if (!environment.contains(name) || (name == kCudaList && has_maker(cards, "NVIDIA"))) continue;
    apply_list(cards, "AMD", environment.at(name));
    break;
  }
}

// Finds the card of a device among those that its backend has not matched yet. Returns null if no sensor is the
// device's.
GpuCard* match_device(GpuCards& cards, const Device& device, const std::set<const GpuCard*>& taken) {
  const bool prefers_allowed = follows_its_makers_list(device);
  for (const auto is_a_match : {has_the_same_name, has_the_same_maker_and_memory, is_its_makers_integrated_gpu}) {
    for (const bool only_allowed : {prefers_allowed, false}) {
      for (GpuCard& card : cards) {
        const bool is_free = card.sensor && !taken.contains(&card) && (card.is_allowed || !only_allowed);
        if (is_free && is_a_match(*card.sensor, device)) return &card;
      }
    }
  }
  return nullptr;
}

void note_twins(GpuCards& cards) {
  for (GpuCard& card : cards) {
    if (!card.sensor || !card.device || follows_its_makers_list(*card.device)) continue;
    for (std::size_t other = 0; other < cards.size(); ++other) {
      const auto& sensor = cards[other].sensor;
      if (sensor && sensor != card.sensor && sensor->gpu->model == card.sensor->gpu->model)
        card.twins.push_back(static_cast<std::int64_t>(other));
    }
  }
}

const GpuCard& card_at(const GpuCards& cards, std::int64_t number) { return cards[static_cast<std::size_t>(number)]; }

void require_usable(const GpuCards& cards, std::int64_t number) {
  if (number < 0 || number >= std::ssize(cards))
    refuse("this machine has no GPU {}. `tokdyno doctor` lists its GPUs.", number);
  const GpuCard& card = card_at(cards, number);
  if (!card.is_allowed) {
    refuse("GPU {} ({}) is not this job's: a variable such as {} leaves it out. Choose another, or unset the variable.",
           number, card.model(), card.sensor->maker == "AMD" ? kRocrList : kCudaList);
  }
  const bool engine_lists_gpus =
      std::ranges::any_of(cards, [](const GpuCard& other) { return other.device.has_value(); });
  if (engine_lists_gpus && !card.device)
    refuse("this build of the engine cannot use GPU {} ({}). Its --list-devices shows those that it can.", number,
           card.model());
}

// Returns the variables that hide every card but those `asked` from CUDA and ROCm.
Environment variables_for(const GpuCards& cards, const std::vector<std::int64_t>& asked,
                          const Environment& environment) {
  Strings nvidia;
  Strings amd;
  Strings amd_places;
  for (const std::int64_t number : asked) {
    const auto& sensor = card_at(cards, number).sensor;
    // An NVIDIA card is named by its UUID, since CUDA numbers the cards in another order.
    if (sensor && sensor->maker == "NVIDIA") nvidia.push_back(sensor->selector);
    if (!sensor || sensor->maker != "AMD") continue;
    amd_places.push_back(std::to_string(amd.size()));
    amd.push_back(sensor->selector);
  }
  const auto list_of = [](const Strings& entries) { return entries.empty() ? "-1" : join(entries, ","); };
  if (asked.empty()) return {{kCudaList, "-1"}, {kRocrList, "-1"}, {kVulkanList, ""}};
  Environment variables;
  if (has_maker(cards, "NVIDIA")) variables[kCudaList] = list_of(nvidia);
  if (has_maker(cards, "AMD")) variables[kRocrList] = list_of(amd);
  if (amd.empty()) return variables;
  // Unless HIP has a list of its own, it would read CUDA's and find no card.
  if (variables.contains(kCudaList) || environment.contains(kHipList)) variables[kHipList] = list_of(amd_places);
  if (!variables.contains(kCudaList) && environment.contains(kCudaList)) variables[kCudaList] = list_of(amd_places);
  return variables;
}

// The cards that llama.cpp takes by itself: all that it lists, but an integrated GPU only if there is no other.
std::vector<std::int64_t> usual_cards(const GpuCards& cards, bool only_allowed) {
  std::vector<std::int64_t> discrete;
  std::vector<std::int64_t> integrated;
  for (std::int64_t number = 0; number < std::ssize(cards); ++number) {
    const GpuCard& card = card_at(cards, number);
    if (!card.device || (only_allowed && !card.is_allowed)) continue;
    (card.is_integrated() ? integrated : discrete).push_back(number);
  }
  return discrete.empty() ? integrated : discrete;
}

// CUDA and ROCm number the cards in the order of the list that they are given.
void renumber_devices(GpuCards& cards, const std::vector<std::int64_t>& asked) {
  std::map<std::string, int> next_number;
  for (const std::int64_t number : asked) {
    GpuCard& card = cards[static_cast<std::size_t>(number)];
    if (!card.sensor || !card.device || !follows_its_makers_list(*card.device)) continue;
    const std::string backend = card.device->backend();
    card.device->name = backend + std::to_string(next_number[backend]);
    ++next_number[backend];
  }
}

GpuChoice cards_to_claim(const CardChoice& choice, const GpuChoice& asked, const Environment& environment) {
  const bool is_restricted =
      environment.contains(kVulkanList) || !std::ranges::all_of(choice.cards, &GpuCard::is_allowed);
  if (!asked && !is_restricted) return std::nullopt;
  std::set<std::int64_t> claimed(std::from_range, asked.value_or(choice.used));
  const bool engine_lists_gpus = !usual_cards(choice.cards, false).empty();
  for (std::int64_t number = 0; number < std::ssize(choice.cards); ++number) {
    if (!asked && !engine_lists_gpus && card_at(choice.cards, number).is_allowed) claimed.insert(number);
  }
  for (const std::int64_t number : choice.used) {
    for (const std::int64_t twin : card_at(choice.cards, number).twins) {
      if (card_at(choice.cards, twin).is_allowed) claimed.insert(twin);
    }
  }
  return std::vector<std::int64_t>(std::from_range, claimed);
}

}  // namespace

std::string GpuCard::model() const {
  return sensor && (sensor->knows_its_model || !device) ? sensor->gpu->model : device->model;
}

bool GpuCard::is_integrated() const {
  return (sensor && sensor->gpu->unified_memory) || (device && device->integrated);
}

void CardChoice::keep_to(const Strings& names) {
  used.clear();
  for (std::int64_t number = 0; number < std::ssize(cards); ++number) {
    const bool is_hidden = claimed && !std::ranges::contains(*claimed, number);
    if (card(number).device && !is_hidden && std::ranges::contains(names, card(number).device->name))
      used.push_back(number);
  }
}

GpuCards list_cards(const Sensors& sensors, const std::vector<Device>& devices, const Environment& environment) {
  GpuCards cards;
  for (const auto& sensor : std::span(sensors.all).first(sensors.gpu_count())) cards.push_back({sensor});
  apply_lists(cards, environment);

  std::map<std::string, std::set<const GpuCard*>> taken_by_backend;
  GpuCards without_sensors;
  for (const Device& device : devices) {
    std::set<const GpuCard*>& taken = taken_by_backend[device.backend()];
    GpuCard* card = match_device(cards, device, taken);
    if (card == nullptr) {
      without_sensors.push_back({.device = device});
      continue;
    }
    taken.insert(card);
    // A build with two backends lists a card twice, and uses the first.
    if (!card->device) card->device = device;
    if (follows_its_makers_list(device)) card->is_allowed = true;
  }
  cards.append_range(without_sensors);
  note_twins(cards);
  return cards;
}

CardChoice choose_cards(GpuCards cards, const GpuChoice& asked, const Environment& environment) {
  CardChoice choice{.cards = std::move(cards)};
  const std::vector<std::int64_t> unprompted = usual_cards(choice.cards, false);
  choice.used = usual_cards(choice.cards, true);
  if (asked) {
    for (const std::int64_t number : *asked) require_usable(choice.cards, number);
    choice.variables = variables_for(choice.cards, *asked, environment);
    choice.used = unprompted.empty() ? std::vector<std::int64_t>() : *asked;
    renumber_devices(choice.cards, *asked);
  }
  const auto is_beyond_the_variables = [](const GpuCard& card) {
    return card.device && (!card.sensor || !follows_its_makers_list(*card.device));
  };
  const bool differs = !std::ranges::is_permutation(choice.used, unprompted);
  if (differs && std::ranges::any_of(choice.cards, is_beyond_the_variables)) {
    choice.device_names.emplace();
    for (const std::int64_t number : choice.used)
      choice.device_names->push_back(card_at(choice.cards, number).device->name);
  }
  choice.claimed = cards_to_claim(choice, asked, environment);
  return choice;
}

}  // namespace tokdyno
