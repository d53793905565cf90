#pragma once

#include "kinds/batch_options.hpp"

namespace tokdyno {

// What `tokdyno run` made of one config, and what went wrong.
struct ConfigResult {
  std::string name;
  std::vector<Run> runs;
  Strings errors;
};

// The names that a config's `benchmarks` may hold.
Strings batch_benchmarks();

// Runs all that each config asks for, and goes on after a failure. When interrupted it returns what it has, and the
// same call later takes up where it stopped.
std::vector<ConfigResult> run_batch(Guard& guard, const Strings& configs, const BatchOptions& batch);

}  // namespace tokdyno
