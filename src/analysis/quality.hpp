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

void derive_quality(Run& run, const Raw& raw);

}  // namespace tokdyno
