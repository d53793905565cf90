#pragma once

#include <span>

#include "record/run.hpp"
#include "report/table.hpp"

namespace tokdyno {

// A figure of a result row, as every view shows it.
struct Metric {
  enum Form {
    figure,
    whole,
    bytes,
    median,
    range,
    inverse_range,
    interval,
    successes,
    yes_no,
    score,
    text,
    unless_zero
  };

  const char* path;
  const char* label;
  Form form = figure;
  bool compared = false;
};

std::span<const Metric> metrics_of(const Run& run);
std::string format_cell(const json::value& row, const Metric& metric);
// A line for each result row, and a column for each metric that some row has.
Table figures_table(const Run& run);
// The run's one leading figure, with its unit; none unless the run may feed a headline.
std::string headline_of(const Run& run);

}  // namespace tokdyno
