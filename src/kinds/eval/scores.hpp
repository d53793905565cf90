#pragma once

#include <array>

#include "formats/codec.hpp"

namespace tokdyno {

// The coding-work score. Everything is in percent.

struct ScoreCategory {
  std::string_view name;
  double weight;
};
inline constexpr std::array kCategories{ScoreCategory{"coding", 0.5}, ScoreCategory{"agents", 0.3},
                                        ScoreCategory{"reasoning", 0.2}};

struct ScoredBenchmark {
  std::string_view name;
  std::string_view title;
  std::string_view category;
  bool quick;  // of the quick tier
};
inline constexpr std::array kScoredBenchmarks{ScoredBenchmark{"aime", "AIME 2025", "reasoning", true},
                                              ScoredBenchmark{"gpqa", "GPQA Diamond", "reasoning", true},
                                              ScoredBenchmark{"livecodebench", "LiveCodeBench", "coding", true},
                                              ScoredBenchmark{"bfcl", "BFCL", "agents", true},
                                              ScoredBenchmark{"swebench", "SWE-bench Verified", "coding", false},
                                              ScoredBenchmark{"terminal-bench", "Terminal-Bench", "agents", false}};

bool is_deep(std::string_view benchmark);

struct Score {
  double score = 0;
  double se = 0;
};
BOOST_DESCRIBE_STRUCT(Score, (), (score, se))

// For each task of a subset, the share of its attempts that were solved, from 0 to 1; null where none was scored.
using TaskScores = std::vector<Figure>;
using BenchmarkScores = std::map<std::string, TaskScores, std::less<>>;

// The error is over tasks, not attempts, and at least 1/(n+1), so that no score looks certain.
std::optional<Score> score_of(const TaskScores& tasks);

struct Total : Score {
  std::map<std::string, Score> categories;
};
BOOST_DESCRIBE_STRUCT(Total, (Score), (categories))

enum class Tier { quick, both };
// Null unless each benchmark of the tier has a score.
std::optional<Total> total_of(const BenchmarkScores& scores, Tier tier);

// Returns a rank such as "1" or "=2" for each total. `totals` must be sorted, best first. Totals share a rank if they
// are within one combined error of the best of them.
Strings shared_ranks(const std::vector<Score>& totals);
bool tied(const Score& a, const Score& b);

// B − A, over the tasks that both have.
struct PairedDifference {
  double difference = 0;
  double se = 0;
  // These are null unless every task is a plain pass or fail.
  Count only_a;
  Count only_b;
  Figure sign_test_p;
};
BOOST_DESCRIBE_STRUCT(PairedDifference, (), (difference, se, only_a, only_b, sign_test_p))

std::optional<PairedDifference> paired_difference(const TaskScores& a, const TaskScores& b);
std::optional<PairedDifference> paired_total(const BenchmarkScores& a, const BenchmarkScores& b, Tier tier);

// How many issues would be resolved in eight hours.
Figure issues_per_night(const Figure& mean_seconds, double percent_resolved);

}  // namespace tokdyno
