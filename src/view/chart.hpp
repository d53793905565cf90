#pragma once

#include "figures/stats.hpp"

namespace tokdyno {

struct Bar {
  std::string label;
  std::string href;
  std::string text;
  Strings tags;
  double value = 0;
  Figure low;
  Figure high;
};

struct Series {
  std::string name;
  std::vector<Values> points;  // x, y, and perhaps the low and high ends of y
};
BOOST_DESCRIBE_STRUCT(Series, (), (name, points))

// A chart is drawn as bars if it has any, and otherwise as lines.
struct Chart {
  std::string title;
  std::string caption;  // the unit, which way is better, and what the error bars are
  std::vector<Bar> bars;
  bool ranked = false;         // the first bar is the best
  std::string form = "steps";  // a few measured points; "trace", many; "spans", a line from x to y for each point
  std::string x;
  std::string y;
  std::vector<Series> series;

  // Adds a bar that shows its value, if it has one and the chart is not yet full. `ends` give its error bar.
  void add_bar(std::string label, const Figure& value, const std::optional<Spread>& ends = {}, Strings tags = {});
};

}  // namespace tokdyno
