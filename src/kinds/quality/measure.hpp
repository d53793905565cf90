#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

struct QualityOptions {
  MaybeText text;            // in place of ours
  std::int64_t chunks = 40;  // at most, of 512 tokens
};

// A measurement for the baseline, unless its predictions are still on the disk, and then one for each other target.
// Without `baseline`, it is the largest file. Refuses targets that cannot be compared.
std::vector<std::function<Outcome()>> plan_quality(Guard& guard, std::vector<Target> targets,
                                                   std::optional<Target> baseline, const QualityOptions& options);

}  // namespace tokdyno
