#include "calculator/gpu_specs.hpp"

#include <cmath>
#include <tuple>

#include "base/pattern.hpp"
#include "embedded.hpp"
#include "formats/rows.hpp"

namespace tokdyno {
namespace {

struct CardName {
  std::string chip;
  std::map<std::string, std::string> variant;  // "gb" -> "12", "c" -> "38", "form" -> "sxm"
};

CardName parse_card_name(std::string_view name) {
  static const Pattern cores(R"((\d+)[- ]?(?:c|cores?)\b)");
  static const Pattern memory(R"((\d+) ?gi?b?\b)");
  static const Pattern form(R"(\b(pcie|sxm|hbm3)\d?\b)");
  static const Pattern noise(
      R"(\([^)]*\)|\b(?:nvidia|geforce|amd|ati|radeon|intel|apple|tesla|instinct|graphics|generation|gpu|blackwell|workstation|edition|lhr|oc)\b|\b(?:rtx|gtx|rx|arc)(?![a-z]))");
  static const Pattern other("[^a-z0-9]+");
  std::string text = lower(name.substr(0, 200));
  CardName card;
  for (const auto& [key, pattern] : {std::pair{"c", &cores}, {"gb", &memory}, {"form", &form}}) {
    if (const auto found = pattern->find(text)) card.variant[key] = (*found)[1] == "hbm3" ? "sxm" : (*found)[1];
    text = pattern->replace(text, " ");
  }
  card.chip = other.replace(noise.replace(text, " "), "");
  return card;
}

}  // namespace

const std::vector<GpuSpec>& gpu_specs() {
  static const auto specs = [] {
    std::vector<GpuSpec> list;
    for_each_csv_row(embedded::gpus_csv, "gpus.csv", [&](const json::value& row) {
      const auto number = [&](const char* key) { return to_number(text_at(row, key)); };
      list.push_back({std::string(text_at(row, "name")), std::string(text_at(row, "family")), number("memory_gib"),
                      number("bandwidth_gb_s").value(), number("compute")});
    });
    return list;
  }();
  return specs;
}

Figure memory_in_name(std::string_view name) { return to_number(parse_card_name(name).variant["gb"]); }

const GpuSpec* find_gpu(std::string_view name, const Figure& memory_gib) {
  static const auto by_chip = [] {
    std::multimap<std::string, std::pair<const GpuSpec*, CardName>> index;
    for (const GpuSpec& spec : gpu_specs())
      index.emplace(parse_card_name(spec.name).chip, std::pair(&spec, parse_card_name(spec.name)));
    return index;
  }();
  const CardName asked = parse_card_name(name);
  const Figure memory = memory_in_name(name) ? memory_in_name(name) : memory_gib;
  const GpuSpec* best = nullptr;
  std::tuple<int, double> best_fit;
  for (auto [entry, end] = by_chip.equal_range(asked.chip); entry != end; ++entry) {
    const auto& [spec, known] = entry->second;
    int fit = 0;
    for (const auto& [key, value] : known.variant) {
      // A driver may count memory in GB or GiB, and keep some of it back.
      const bool differs = key == "gb" ? memory && std::abs(*memory / *to_number(value) - 1) > 0.1
                                       : asked.variant.contains(key) && asked.variant.at(key) != value;
      fit += differs ? -100 : asked.variant.contains(key) ? 1 : -1;
    }
    if (fit < -50 || (best != nullptr && std::tuple(fit, spec->bandwidth_gb_s) < best_fit)) continue;
    best = spec;
    best_fit = {fit, spec->bandwidth_gb_s};
  }
  return best;
}

std::string card_slug(std::string_view name, const Figure& memory_gib) {
  static const Pattern other("[^a-z0-9]+");
  const GpuSpec* spec = find_gpu(name, memory_gib);
  if (spec != nullptr) return other.replace(lower(spec->name.substr(0, spec->name.find(" ("))), "-");
  const std::string chip = parse_card_name(name).chip;
  return "other-" + (chip.empty() ? "unnamed" : chip.substr(0, 48));
}

}  // namespace tokdyno
