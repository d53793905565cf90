#pragma once

#include "record/run.hpp"

namespace tokdyno {

// Each figure with its standard error.
struct QualityRow {
  std::string name = "quality";
  Figure perplexity;
  Figure perplexity_se;
  Figure kl_divergence;
  Figure kl_divergence_se;
  Figure top_token_percent;
  Figure top_token_percent_se;
};
BOOST_DESCRIBE_STRUCT(QualityRow, (),
                      (name, perplexity, perplexity_se, kl_divergence, kl_divergence_se, top_token_percent,
                       top_token_percent_se))

// Above this, a quantisation loses more than Q4_K_M usually does.
inline constexpr double kNoticeableDivergence = 0.06;
// Says how large a KL divergence is: "negligible", "very small", "small", "noticeable" or "large".
std::string_view size_of_divergence(double divergence);
inline constexpr std::string_view kDivergenceBasis =
    "The words for a KL divergence follow llama.cpp's figures for Llama 3 8B: Q8_0 is negligible (0.001), Q5_K_M very "
    "small (0.01), Q4_K_M small (0.03), Q3_K_M noticeable (0.1) and Q2_K large (0.4).";

// What is read of Run::settings.
struct QualitySettings {
  std::string text_sha256;
  std::int64_t chunks = 0;
  Count scored_tokens;
  std::optional<Launch> baseline;  // its name, files, arguments and KV types. Null where this run is the baseline
};
BOOST_DESCRIBE_STRUCT(QualitySettings, (), (text_sha256, chunks, scored_tokens, baseline))

}  // namespace tokdyno
