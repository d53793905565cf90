#pragma once

#include "analysis/scoreboard.hpp"
#include "report/table.hpp"

namespace tokdyno {

// "58.0 ± 3.1".
std::string format_score(const std::optional<Score>& score);
// "+4.0 ± 4.2 (p = 0.481)".
std::string format_difference(const PairedDifference& paired);
// "AIME 2025", "Quick-tier score"; any other name as it is.
std::string score_title(std::string_view name);

// An eval run's tables, after its figures: totals, groups, score against time, and the deep tier's tasks.
std::vector<Table> eval_tables(const Run& run);
Strings eval_notes(const Run& run);
std::string eval_headline(const Run& run);

Table score_lines_table(const std::vector<ScoreLine>& lines, const Strings& side_names);
// `machines` describes each machine by its hash.
std::string render_scoreboard(const std::vector<Scorecard>& cards, const std::map<MaybeText, std::string>& machines);

}  // namespace tokdyno
