#pragma once

#include "view/run_view.hpp"

namespace tokdyno {

// All that a reader is shown of one run, as data: its kind's view, with what every run has in common.
struct Presentation {
  std::string heading;
  std::string facts;  // they follow the verdict: "16/16 requests, warmed, no cache hits"
  std::vector<Table> tables;
  Strings notes;
  std::vector<Chart> charts;
};
Presentation present(const Run& run);

// Names the model, the engine and the machine: "model Q4_K_M · llama.cpp b9222 · RTX 3090, 24 GiB, 250 W limit"
std::string heading_of(const Run& run, const RunView& view = {});
// Names the model with its quantisation: "model Q4_K_M".
std::string model_of(const Run& run);
// The run's status, or "unchecked" for another tool's work.
std::string verdict_of(const Run& run);
// Returns the check verdict in whose colour the run's own verdict is shown.
Verdict colour_of_verdict(const Run& run);
// "valid", or "valid, throttled, non-standard".
std::string status_with_tags(const Run& run);
// The run's one leading figure, with its unit. It is empty for a run of ours that may feed no headline.
std::string headline_of(const Run& run);

}  // namespace tokdyno
