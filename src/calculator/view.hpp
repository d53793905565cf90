#pragma once

#include "calculator/estimate.hpp"
#include "view/table.hpp"

namespace tokdyno {

Table estimate_table(const Estimate& estimate);
// Whether it fits, and what the estimate assumes.
Strings estimate_notes(const Estimate& estimate);

}  // namespace tokdyno
