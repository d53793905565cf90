#pragma once

#include <span>

#include "record/run.hpp"
#include "report/table.hpp"

namespace tokdyno {

// A figure of a result row, as every view shows it.
struct Metric {
  enum Form { figure, whole, bytes, range, inverse_range, interval, successes };

  const char* path;
  const char* label;
  Form form = figure;
  int better = 0;  // +1 where more is better, -1 where less is; 0 is not compared
};

std::span<const Metric> metrics_of(std::string_view kind);
std::string format_cell(const json::value& row, const Metric& metric);
// A line for each result row, and a column for each metric that some row has.
Table figures_table(const Run& run);
// The run's one leading figure, with its unit; empty unless the run may feed a headline or is an import.
std::string headline_of(const Run& run);

}  // namespace tokdyno
