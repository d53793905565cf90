#include "kinds/quality/kind.hpp"

#include "kinds/quality/results.hpp"

namespace tokdyno {

const RunKind kQuality{.name = "quality",
                       .subject = Subject::another_launch,
                       .format = result_format<QualityRow>(),
                       .derive = derive_quality,
                       .view = view_quality,
                       .headline = quality_headline,
                       .compared = quality_compared,
                       .commands = {{"quality", CommandGroup::answers,
                                     "Measure what a quantisation costs: perplexity, KL divergence", define_quality}}};

}  // namespace tokdyno
