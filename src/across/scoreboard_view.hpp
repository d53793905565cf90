#pragma once

#include "across/scoreboard.hpp"
#include "view/table.hpp"

namespace tokdyno {

Table score_lines_table(const std::vector<ScoreLine>& lines, const Strings& side_names);
// `machines` describes each machine by its hash.
std::string render_scoreboard(const std::vector<Scorecard>& cards, const std::map<MaybeText, std::string>& machines);

}  // namespace tokdyno
