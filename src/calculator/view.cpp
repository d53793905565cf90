#include "calculator/view.hpp"

#include "view/cells.hpp"

namespace tokdyno {

Table estimate_table(const Estimate& estimate) {
  const auto line = [](const char* name, double value, double low, double high) {
    const auto rough = [](double speed) { return fmt::format("{:.{}f}", speed, speed < 10 ? 1 : 0); };
    return Strings{name, rough(value), rough(low) + "–" + rough(high)};
  };
  return {{"Estimate, not measured", "tok/s", "Likely range"},
          {line("Generation", estimate.decode_tok_s, estimate.low, estimate.high),
           line("Prompt reading", estimate.prompt_tok_s, estimate.prompt_low, estimate.prompt_high)}};
}

Strings estimate_notes(const Estimate& estimate) {
  std::string verdict;
  if (!estimate.fits.has_value()) {
    verdict = "Whether it fits depends on this chip's memory";
  } else if (*estimate.fits) {
    verdict = fmt::format("It fits in {:g} GiB", *estimate.memory_gib);
  } else {
    verdict = fmt::format("It does not fit in {:g} GiB, and would run far slower than this", *estimate.memory_gib);
  }
  return {fmt::format("{}: it needs {} GiB. That is {} of weights, {} of KV cache for {} tokens{}, and {} of overhead.",
                      verdict, format_figure(estimate.needed_gib), format_figure(estimate.model.size_gib),
                      format_figure(estimate.kv_cache_gib), estimate.context,
                      estimate.model.kv_bytes_per_token ? "" : " (typical for this size of model)",
                      format_figure(estimate.overhead_gib)),
          "For llama.cpp with every layer on the GPU, at an empty context. The range of generation speed holds about "
          "four in five "
          "published measurements."};
}

}  // namespace tokdyno
