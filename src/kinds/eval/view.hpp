#pragma once

#include "kinds/eval/results.hpp"
#include "view/chart.hpp"

namespace tokdyno {

// "58.0 ± 3.1".
std::string format_score(const std::optional<Score>& score);
// "+4.0 ± 4.2 (p = 0.481)".
std::string format_difference(const PairedDifference& paired);
// "AIME 2025", "Quick-tier score"; any other name as it is.
std::string score_title(std::string_view name);

// The score of each benchmark, and the score against the time that a task is given.
std::vector<Chart> score_charts(const std::vector<EvalRow>& rows);

}  // namespace tokdyno
