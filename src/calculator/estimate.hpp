#pragma once

#include "calculator/gpu_specs.hpp"

namespace tokdyno {

// The calculator: llama.cpp's speed at an empty context, with all layers on the GPUs, split by layer.

struct ModelShape {
  double size_gib = 0;
  double params_b = 0;
  double active_params_b = 0;
  Figure kv_bytes_per_token;  // at 16 bits; null takes a typical figure

  [[nodiscard]] bool is_moe() const { return active_params_b < 0.9 * params_b; }
};
BOOST_DESCRIBE_STRUCT(ModelShape, (), (size_gib, params_b, active_params_b, kv_bytes_per_token))

// The constants that bench/fit_speeds.cpp finds, by name: "apple.efficiency", "card_ms".
using Constants = std::map<std::string, double>;
double decode_formula(const Constants& constants, const GpuSpec& gpu, std::int64_t cards, const ModelShape& model);
double prompt_formula(const Constants& constants, const GpuSpec& gpu, std::int64_t cards, const ModelShape& model);
// The name, among the constants, of the factors "….low" and "….high" that give a range.
std::string range_name(std::string_view formula, const GpuSpec& gpu, const ModelShape& model);

struct Estimate {
  std::string kind = "estimate";  // never to be taken for a measurement
  GpuSpec gpu;
  std::int64_t gpus = 1;
  ModelShape model;
  double decode_tok_s = 0;
  double low = 0;
  double high = 0;
  double prompt_tok_s = 0;
  double prompt_low = 0;
  double prompt_high = 0;
  std::int64_t context = 0;
  double kv_cache_gib = 0;
  double overhead_gib = 0;
  double needed_gib = 0;
  Figure memory_gib;  // of all the cards
  std::optional<bool> fits;
};
BOOST_DESCRIBE_STRUCT(Estimate, (),
                      (kind, gpu, gpus, model, decode_tok_s, low, high, prompt_tok_s, prompt_low, prompt_high, context,
                       kv_cache_gib, overhead_gib, needed_gib, memory_gib, fits))

// Refuses a shape that no model has.
Estimate estimate(const GpuSpec& gpu, std::int64_t cards, const ModelShape& model, std::int64_t context);

}  // namespace tokdyno
