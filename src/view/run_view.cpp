#include "view/run_view.hpp"

namespace tokdyno {

void RunView::add_figures(Table table) {
  table.drop_empty_columns();
  if (table.has_figures()) tables.push_back(std::move(table));
}

void RunView::add_figures_in_columns(Table table) {
  table.drop_empty_columns();
  if (table.has_figures()) tables.push_back(table.transposed());
}

std::string headline_figure(const Figure& value, std::string_view unit, std::string_view row) {
  return value ? fmt::format("{} {} ({})", format_figure(value), unit, row) : "";
}

}  // namespace tokdyno
