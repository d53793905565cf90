#pragma once

#include <unordered_map>

#include "record/run.hpp"

namespace tokdyno {

std::string run_as_markdown(const Run& run);

// Builds a CSV file that has a column for each figure, in the order in which they are first met.
class CsvSheet {
 public:
  // Adds a line for each of the run's result rows.
  void add(const Run& run);
  // The fields of both objects make one line.
  void add_line(const json::value& about, const json::value& row = nullptr);
  void write(const TextSink& sink) const;

 private:
  // Writes a value into the current line. An object is spread over columns with dotted names, such as "ttft_ms.median".
  void put(std::string& column, const json::value& value);

  std::unordered_map<std::string, std::size_t> places_;
  Strings header_;
  Strings cells_;
  std::vector<std::pair<std::string, std::size_t>> lines_;  // each with the number of columns that it has
};

}  // namespace tokdyno
