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

// What is read of Run::settings.
struct QualitySettings {
  std::string text_sha256;
  std::int64_t chunks = 0;
  Count scored_tokens;
  std::optional<Launch> baseline;  // its name, files, arguments and KV types. Null where this run is the baseline
};
BOOST_DESCRIBE_STRUCT(QualitySettings, (), (text_sha256, chunks, scored_tokens, baseline))

}  // namespace tokdyno
