#pragma once

#include "kinds/eval/results.hpp"
#include "view/chart.hpp"

namespace tokdyno {

// Writes a score with its standard error: "58.0 ± 3.1".
std::string format_score(const std::optional<Score>& score);
// Writes a difference with its standard error and any sign test: "+4.0 ± 4.2 (p = 0.481)".
std::string format_difference(const PairedDifference& paired);
// The title of a benchmark or a total, such as "AIME 2025" or "Quick-tier score". An unknown name is its own title.
std::string score_title(std::string_view name);

// The score of each benchmark, and the score against the time that a task is given.
std::vector<Chart> score_charts(const std::vector<EvalRow>& rows);

}  // namespace tokdyno
