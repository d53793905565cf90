#include "site/page.hpp"
#include "view/cells.hpp"

namespace tokdyno {

Cell figure_cell(const Figure& value) { return {.text = format_figure(value), .sort = value}; }

void Grid::drop_empty_columns() {
  for (std::size_t remaining = columns.size(); remaining > 0; --remaining) {
    const std::size_t column = remaining - 1;
    const auto has_text = [&](const auto& row) {
      return !row[column].text.empty() && row[column].text != kUnknownCell;
    };
    if (std::ranges::any_of(rows, has_text)) continue;
    const auto place = static_cast<std::ptrdiff_t>(column);
    columns.erase(columns.begin() + place);
    for (auto& row : rows) row.erase(row.begin() + place);
  }
}

void Grid::add_bars(std::size_t column) {
  Figure top;
  for (const auto& row : rows) top = std::max(top, row[column].sort);
  for (auto& row : rows) {
    if (const Figure share = divide(row[column].sort, top); share && rows.size() > 1)
      row[column].bar = std::round(100 * *share);
  }
}

Grid grid_of(const Table& table, std::string caption) {
  Grid grid{std::move(caption)};
  for (const std::string& label : table.header)
    grid.columns.push_back(
        {.label = label, .numeric = grid.columns.size() >= table.text_columns, .names_row = grid.columns.empty()});
  for (const Strings& row : table.rows) {
    auto& cells = grid.rows.emplace_back();
    for (const std::string& text : row) cells.push_back(text.starts_with(' ') ? Cell{.detail = text} : Cell{text});
  }
  return grid;
}

}  // namespace tokdyno
