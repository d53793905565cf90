#pragma once

#include "formats/rows.hpp"
#include "kinds/eval/benchmarks/benchmark.hpp"

namespace tokdyno {

// One file of a Hugging Face data set, pinned.
struct DataSet {
  const char* benchmark;
  const char* repository;
  const char* revision;
  const char* file;
  Count bytes;
  const char* sha256;
};

// Reads the user's copy, else the pinned file, which it downloads. A copy that differs is a departure of `plan`.
void read_data_set(const DataSet& set, const EvalOptions& options, BenchmarkPlan& plan, const RowUser& use);
// Calls `use` with each row of a file of JSON lines, a JSON list, CSV or Parquet.
void read_rows(const Path& file, const RowUser& use);
// Whether the file is CSV as spreadsheets save it in countries with decimal commas.
bool has_semicolons(const Path& file);

// The row's text or number under the first of these names that it has, in any case. Refuses a row with none.
std::string field_of(const json::value& row, std::initializer_list<std::string_view> names);
MaybeText optional_field(const json::value& row, std::initializer_list<std::string_view> names);

}  // namespace tokdyno
