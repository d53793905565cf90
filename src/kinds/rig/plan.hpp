#pragma once

#include "kinds/rig/measure.hpp"

namespace tokdyno {

struct RigOptions {
  std::string test;  // by default the link's, else the largest that fits
  std::string tests_file;
  std::string llama_bench;
  std::string model_file;
  std::vector<std::int64_t> gpus;
  bool no_mmap = false;
  std::string submit;
  bool yes = false;  // to every question
};

// Chooses the test, the cards, the program and the model file. It downloads only after a yes.
RigPlan plan_rig(Guard& guard, const RigOptions& options);

// Sends the run's result after a yes, and says where it landed. Fails with the board's reasons.
void submit_rig(const Lab& lab, const Run& run, const RigOptions& options);

}  // namespace tokdyno
