#pragma once

#include "record/run.hpp"
#include "view/table.hpp"

namespace tokdyno {

// The table of `tokdyno list` starts as empty_listing(), and gets a listing_line() for each run.
Table empty_listing();
Strings listing_line(const Run& run);
std::string render_listing(const Table& listing);

}  // namespace tokdyno
