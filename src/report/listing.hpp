#pragma once

#include "record/run.hpp"
#include "view/table.hpp"

namespace tokdyno {

// A line for each run.
Table empty_listing();
Strings listing_line(const Run& run);
std::string render_listing(const Table& listing);

}  // namespace tokdyno
