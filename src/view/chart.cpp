#include "view/chart.hpp"

#include "view/cells.hpp"

namespace tokdyno {

void Chart::add_bar(std::string label, const Figure& value, const std::optional<Spread>& ends, Strings tags) {
  constexpr std::size_t kMostBars = 40;
  if (!value || bars.size() == kMostBars) return;
  bars.push_back({.label = std::move(label),
                  .text = format_figure(value),
                  .tags = std::move(tags),
                  .value = *value,
                  .low = least_of(ends),
                  .high = greatest_of(ends)});
}

}  // namespace tokdyno
