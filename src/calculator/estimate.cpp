#include "calculator/estimate.hpp"

#include <cmath>
#include <tuple>

#include "embedded.hpp"

namespace tokdyno {
namespace {

// The runtime and the compute buffers, at llama.cpp's default batch with flash attention.
constexpr double kOverheadGibEachCard = 0.7;

// The fitted constants are for a model and a GPU of these sizes. The formulas scale them to others.
constexpr double kReferenceDenseParamsB = 7;
constexpr double kReferenceMoeParamsB = 21;
constexpr double kReferenceBandwidthGbS = 500;
constexpr double kReferenceCompute = 40;

}  // namespace

// A token takes the time to read the active weights, plus a cost for each layer that no bandwidth buys back.
double decode_formula(const Constants& constants, const GpuSpec& gpu, std::int64_t cards, const ModelShape& model) {
  const auto own = [&](const char* name) { return constants.at(gpu.family + "." + name); };
  const bool moe = model.is_moe();
  const double active_gb = model.size_gib * kGiB / 1e9 * model.active_params_b / model.params_b;
  // The weights that every token uses are kept at more bits than the experts.
  const double reading_ms =
      1000 * active_gb * (moe ? constants.at("moe_bytes") : 1) / (own("efficiency") * gpu.bandwidth_gb_s);
  const double relative_size = model.params_b / (moe ? kReferenceMoeParamsB : kReferenceDenseParamsB);
  const double layers = std::pow(relative_size, constants.at(moe ? "moe_depth_power" : "dense_depth_power"));
  const double fixed_ms = own(moe ? "moe_ms" : "dense_ms") * layers *
                          std::pow(kReferenceBandwidthGbS / gpu.bandwidth_gb_s, own("size_power"));
  const char* split_constant = moe ? "moe_split_ms" : "dense_split_ms";
  const double split_ms = cards > 1 ? constants.at(split_constant) : 0;
  return 1000 / (reading_ms + fixed_ms + split_ms);
}

// Reading a prompt is bound by arithmetic: two operations for each active parameter.
double prompt_formula(const Constants& constants, const GpuSpec& gpu, std::int64_t /*cards*/, const ModelShape& model) {
  const auto own = [&](const char* name) { return constants.at(gpu.family + "." + name); };
  const double compute = gpu.compute.value_or(gpu.bandwidth_gb_s * own("compute_per_bandwidth"));
  const double teraflops = own("prompt_tflops") * std::pow(compute / kReferenceCompute, own("compute_power")) *
                           (model.is_moe() ? own("moe_prompt_share") : 1);
  return 1000 * teraflops / (2 * model.active_params_b);
}

std::string range_name(std::string_view formula, const GpuSpec& gpu, const ModelShape& model) {
  return fmt::format("{}.{}.{}", gpu.family, formula, model.is_moe() ? "moe" : "dense");
}

Estimate estimate(const GpuSpec& gpu, std::int64_t cards, const ModelShape& model, std::int64_t context) {
  static const auto constants = decode<Constants>(parse_json(embedded::calibration_json, "calibration.json"));
  const bool sound = model.size_gib > 0 && model.params_b > 0 && model.active_params_b > 0 && model.params_b < 1e5;
  if (!sound) refuse("the size and the parameters must be above zero, and in GiB and billions");
  if (model.active_params_b > model.params_b)
    refuse("a model cannot have more active parameters than it has parameters");
  const double bits = 8 * model.size_gib * kGiB / (model.params_b * 1e9);
  if (bits < 0.9 || bits > 40)
    refuse("{:g} GiB for {:g} billion parameters is {:.2g} bits each, which no model has. Check the units.",
           model.size_gib, model.params_b, bits);

  Estimate result{.gpu = gpu, .gpus = cards, .model = model, .context = context};
  const auto with_range = [&](const char* formula, double value) {
    const std::string name = range_name(formula, gpu, model);
    return std::tuple(value, value * constants.at(name + ".low"), value * constants.at(name + ".high"));
  };
  std::tie(result.decode_tok_s, result.low, result.high) =
      with_range("decode", decode_formula(constants, gpu, cards, model));
  std::tie(result.prompt_tok_s, result.prompt_low, result.prompt_high) =
      with_range("prompt", prompt_formula(constants, gpu, cards, model));

  // With grouped-query attention, an 8B model takes about 128 KiB a token and a 70B one 320.
  const double typical_kv = 131072 * std::pow(model.active_params_b / 8, 0.42);
  result.kv_cache_gib = model.kv_bytes_per_token.value_or(typical_kv) * static_cast<double>(context) / kGiB;
  result.overhead_gib = kOverheadGibEachCard * static_cast<double>(cards);
  result.needed_gib = model.size_gib + result.kv_cache_gib + result.overhead_gib;
  if (!gpu.memory_gib) return result;
  result.memory_gib = *gpu.memory_gib * static_cast<double>(cards);
  result.fits = result.needed_gib <= result.memory_gib;
  return result;
}

}  // namespace tokdyno
