#pragma once

#include "record/run.hpp"
#include "report/table.hpp"

namespace tokdyno {

// A line for each run.
Table empty_listing();
Strings listing_line(const Run& run);
std::string render_listing(const Table& listing);

// A line for each config: the leading figures of its runs, and what went wrong.
struct ConfigResult {
  std::string name;
  std::vector<Run> runs;
  Strings errors;
};
std::string render_batch(const std::vector<ConfigResult>& configs);

}  // namespace tokdyno
