#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno latency`: the wait for a first response, with the model cold, with a new prompt, and with a repeated one.
extern const RunKind kLatency;

void derive_latency(Run& run, const Raw& raw);
RunView view_latency(const Run& run);
std::string latency_headline(const Run& run);
ComparedRows latency_compared(const Run& run);
Action define_latency(CLI::App& app);

// Several models' runs in one table.
std::string render_latency_models(const std::vector<Run>& runs);

}  // namespace tokdyno
