#pragma once

#include "kinds/rig/tests.hpp"
#include "measure/recording.hpp"

namespace tokdyno {

struct RigPlan {
  RigTest test;
  std::string model;        // a file, or Ollama's tag
  std::string llama_bench;  // empty for Ollama
  std::vector<std::int64_t> gpus;
  bool no_mmap = false;
};

// The leaderboard's test, after some seconds of idle power.
Outcome measure_rig(Guard& guard, const RigPlan& rig);

}  // namespace tokdyno
