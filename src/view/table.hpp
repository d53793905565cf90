#pragma once

#include "base/values.hpp"
#include "os/console.hpp"

namespace tokdyno {

struct TitledCell {
  std::string_view title;
  std::string text;
};

// Cells may hold any text: each rendering keeps it text.
struct Table {
  Strings header;
  std::vector<Strings> rows;
  std::size_t text_columns = 1;  // these come first and align left; the rest are figures and align right

  // The first row that is added also gives the header, from its titles.
  void add_row(std::vector<TitledCell> cells);

  [[nodiscard]] Table transposed() const;
  [[nodiscard]] bool has_figures() const { return !rows.empty() && header.size() > text_columns; }
  // Drops the figure columns in which every cell is unknown.
  void drop_empty_columns();

  // Renders the table for a terminal of this width. A width of 0 is no limit.
  [[nodiscard]] std::string plain(std::size_t width = output_width()) const;
  [[nodiscard]] std::string markdown() const;
};

std::string markdown_text(std::string_view text);
// A spreadsheet would run a text that starts like a formula, so such a text gets an apostrophe in front.
std::string csv_text(std::string_view text);

}  // namespace tokdyno
