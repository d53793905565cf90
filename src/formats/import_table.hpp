#pragma once

#include "base/values.hpp"
#include "formats/json.hpp"

namespace tokdyno {

// What one line of a text is, to a table of results.
struct TableLine {
  enum Kind { other, header, row, cut_off };
  Kind kind = other;
  json::value record;        // of a row: its cells under their lower-case column names, with numbers as numbers
  bool has_a_speed = false;  // a speed column of the row holds a number
};

// Finds the tables of results in a text, line by line. A table is Markdown, CSV, or cells with tabs between them.
class TableReader {
 public:
  // `is_last` says that the text ends in this line with no line break, so that the line may be cut short.
  TableLine read(std::string_view line, std::string_view next_line, bool is_last);
  // Turns a cell into a number, or into [mean, deviation], or else into text.
  [[nodiscard]] json::value value_of(const std::string& column, const std::string& cell) const;

 private:
  bool read_foreign_header(std::string_view line);
  [[nodiscard]] TableLine read_foreign_row(std::string_view line) const;
  TableLine read_markdown(std::string_view line, bool is_last);
  void read_conditions(std::string_view line);
  bool read_header(Strings cells, char delimiter);
  TableLine read_row(Strings cells, bool is_whole);
  [[nodiscard]] bool is_a_result_row(const Strings& cells, bool is_whole) const;
  [[nodiscard]] char likely_decimal_mark() const;

  struct ForeignTable {
    bool names_tests = false;  // in its header
  };
  std::optional<ForeignTable> foreign_table_;  // set within a table that has no speed column
  Strings columns_;
  std::vector<std::size_t> speed_columns_;
  char delimiter_ = 0;
  char decimal_mark_ = 0;
  bool header_ends_with_a_bar_ = false;
  json::object conditions_;  // from the line that llama-batched-bench and llama-sweep-bench print above their table
};

}  // namespace tokdyno
