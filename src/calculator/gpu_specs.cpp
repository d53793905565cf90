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

// Splits a name into its chip and its variant: "NVIDIA A100-SXM4-80GB" is the chip "a100", of form "sxm" and 80 GB.
CardName parse_card_name(std::string_view name) {
  static const Pattern cores(R"((\d+)[- ]?(?:c|cores?)\b)");  // "38c", "38-core"
  static const Pattern memory(R"((\d+) ?gi?b?\b)");           // "12g", "12 gb", "12gib"
  static const Pattern form(R"(\b(pcie|sxm|hbm3)\d?\b)");     // "pcie", "sxm4"
  // Noise is whatever does not tell chips apart: a remark in brackets, a maker, or a brand such as "geforce" or "rtx".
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

// Scores how well a known variant of a chip matches the name that was asked for. Each trait that the name confirms adds
// a point, and each that it does not mention takes one away. Returns null if a trait is contradicted.
std::optional<int> variant_fit(const CardName& known, const CardName& asked, const Figure& memory_gib) {
  // A driver may count memory in GB or GiB, and keep some of it back.
  constexpr double kMemoryTolerance = 0.1;
  int fit = 0;
  for (const auto& [key, value] : known.variant) {
    const bool is_named = asked.variant.contains(key);
    if (key == "gb") {
      if (memory_gib && std::abs(*memory_gib / *to_number(value) - 1) > kMemoryTolerance) return std::nullopt;
    } else if (is_named && asked.variant.at(key) != value) {
      return std::nullopt;
    }
    fit += is_named ? 1 : -1;
  }
  return fit;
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
  const auto [first, end] = by_chip.equal_range(asked.chip);
  for (auto entry = first; entry != end; ++entry) {
    const auto& [spec, known] = entry->second;
    const std::optional<int> fit = variant_fit(known, asked, memory);
    if (!fit) continue;
    if (best != nullptr && std::tuple(*fit, spec->bandwidth_gb_s) < best_fit) continue;
    best = spec;
    best_fit = {*fit, spec->bandwidth_gb_s};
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
