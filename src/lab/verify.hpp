#pragma once

#include "record/raw_files.hpp"

namespace tokdyno {

struct Difference {
  std::string field;
  json::value stored;
  json::value recomputed;
};
BOOST_DESCRIBE_STRUCT(Difference, (), (field, stored, recomputed))

struct Verification {
  std::string id;
  bool ok = false;
  std::int64_t figures = 0;  // that were compared
  std::vector<Difference> differences;
  MaybeText error;
};
BOOST_DESCRIBE_STRUCT(Verification, (), (id, ok, figures, differences, error))

// Derives the run again from its raw data, and compares every figure and verdict with run.json's.
Verification verify_run(const std::string& name, const FileLoader& files);

}  // namespace tokdyno
