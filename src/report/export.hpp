#pragma once

#include <unordered_map>

#include "record/run.hpp"

namespace tokdyno {

std::string run_as_markdown(const Run& run);

// A column for each figure, in the order in which they are first met.
class CsvSheet {
 public:
  // A line for each result row.
  void add(const Run& run);
  // The fields of both objects make one line.
  void add_line(const json::value& about, const json::value& row = nullptr);
  void write(const TextSink& sink) const;

 private:
  void put(std::string& column, const json::value& value);

  std::unordered_map<std::string, std::size_t> places_;
  Strings header_;
  Strings cells_;
  std::vector<std::pair<std::string, std::size_t>> lines_;  // each with the number of columns that it has
};

}  // namespace tokdyno
