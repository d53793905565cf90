#pragma once

#include "measure/chat.hpp"
#include "measure/depth.hpp"
#include "report/listing.hpp"

namespace tokdyno {

struct BatchOptions {
  Strings only;  // benchmarks; empty for those that each config asks for
  bool fresh = false;
  ChatOptions chat;
  DepthOptions depth;
};

Strings batch_benchmarks();

// Runs all that each config asks for, and goes on after a failure. When interrupted it returns what it has, and the
// same call later takes up where it stopped.
std::vector<ConfigResult> run_batch(Guard& guard, const Strings& configs, const BatchOptions& batch);

}  // namespace tokdyno
