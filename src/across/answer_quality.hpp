#pragma once

// What a lab knows of how well a model answers. That follows the model's weights, and not one config of them: a result
// holds for any run of the same files, KV cache and arguments, whatever its threads or context. A score also needs the
// same sampling.

#include "kinds/eval/results.hpp"

namespace tokdyno {

struct Divergence {
  Score kl;
  std::string baseline;  // the name of the config that it is from
  std::string scale;     // equal for figures from one baseline on one text, which alone compare
};
// Returns a KL divergence for the model of each of `subjects`, where the `quality` runs among `runs` give one. It takes
// them all from one scale where it can.
std::vector<std::optional<Divergence>> divergences_of(const std::vector<Run>& runs,
                                                      const std::vector<const Run*>& subjects);

// Returns the least divergence that was measured for the subject's files, with any KV cache and arguments. It stands in
// for a config that has none of its own, which can hardly do better.
std::optional<Divergence> least_divergence_of_files(const std::vector<Run>& runs, const Run& subject);

struct NamedScore {
  std::string benchmark;
  Score score;
  std::string run;  // the id of the eval
};
// Returns the subject's latest score on each set of tasks that it has finished, whether standard or one's own. Equal
// keys are the same tasks. A config's own score always counts before that of another config of its weights.
std::map<std::string, NamedScore> scores_of_model(const std::vector<Run>& runs, const Run& subject);

}  // namespace tokdyno
