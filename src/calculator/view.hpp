#pragma once

#include "calculator/estimate.hpp"
#include "view/table.hpp"

namespace tokdyno {

Table estimate_table(const Estimate& estimate);
// Says whether the model fits, and what the estimate assumes.
Strings estimate_notes(const Estimate& estimate);

}  // namespace tokdyno
