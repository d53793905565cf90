#pragma once

#include "record/run.hpp"
#include "report/table.hpp"

namespace tokdyno {

// For runs of kind ab, quality and tune.
bool is_decision(const Run& run);
Table decision_table(const Run& run);
Strings decision_notes(const Run& run);
std::string decision_headline(const Run& run);

// Several quality runs, a line each.
Table quality_table(const std::vector<Run>& runs);

}  // namespace tokdyno
