#pragma once

#include "base/console.hpp"
#include "base/text.hpp"

namespace tokdyno {

// Cells may hold any text: each rendering keeps it text.
struct Table {
  Strings header;
  std::vector<Strings> rows;
  std::size_t text_columns = 1;  // these come first and align left; the rest are figures and align right

  [[nodiscard]] Table transposed() const;
  // Drops the figure columns in which every cell is unknown.
  void drop_empty_columns();

  // A width of 0 is no limit.
  [[nodiscard]] std::string plain(std::size_t width = output_width()) const;
  [[nodiscard]] std::string markdown() const;
};

// Stands for a figure that was not measured.
inline constexpr std::string_view kUnknownCell = "–";

std::string markdown_text(std::string_view text);
// A spreadsheet would run a text that starts like a formula, so such a text gets an apostrophe in front.
std::string csv_text(std::string_view text);

}  // namespace tokdyno
