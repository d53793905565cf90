#pragma once

#include "figures/energy.hpp"
#include "view/cells.hpp"
#include "view/chart.hpp"
#include "view/table.hpp"

namespace tokdyno {

// What a run shows of its results, as data. Its kind makes this. The terminal, the exports and the site render it, and
// add what all runs have: the verdict, the checks and the conditions.
struct RunView {
  std::string method;   // for the heading, where a kind has several: "through the server"
  std::string machine;  // for the heading, where another tool named it
  Strings facts;        // they follow the verdict: "16/16 requests"
  std::vector<Table> tables;
  Strings notes;
  std::vector<Chart> charts;

  bool uses_the_cache = false;  // on purpose, so the verdict does not boast of no cache hits
  std::string effect_of_departures = "never pooled with standard runs";
  std::map<std::string, std::string> titles_of_unknowns;  // for the kind's own keys of Run::unknown

  // Adds the table less its empty columns, unless it has no figure at all.
  void add_figures(Table table);
  // Adds the table as add_figures() does, but with a column for each of its rows.
  void add_figures_in_columns(Table table);
};

// "16/16 requests", from rows that count `requests` and `ok`. Where they made none, it is "3 tests".
template <class Row>
std::string count_requests(const std::vector<Row>& rows) {
  std::int64_t requests = 0;
  std::int64_t ok = 0;
  for (const Row& row : rows) {
    requests += row.requests;
    ok += row.ok;
  }
  return requests > 0 ? format_successes(ok, requests) + " requests" : counted(std::ssize(rows), "test");
}

// "80.0 tok/s (tg128)", for a list of runs. Empty where the figure is null.
std::string headline_figure(const Figure& value, std::string_view unit, std::string_view row);

// A figure that has a better and a worse, for `tokdyno compare`.
struct ComparedFigure {
  std::string_view key;  // its path in the row's JSON
  std::string_view label;
  Figure value;
  Values repeats;  // its values within this one run, where the run repeated the work
};

struct ComparedRow {
  std::string name;
  std::vector<ComparedFigure> figures;
  bool valid = true;
  std::optional<Energy> gpu_energy;
};
using ComparedRows = std::vector<ComparedRow>;

}  // namespace tokdyno
