#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno tune`: a search for a config's best settings, in short trials.
extern const RunKind kTune;

void derive_tune(Run& run, const Raw& raw);
RunView view_tune(const Run& run);
std::string tune_headline(const Run& run);
Action define_tune(CLI::App& app);

}  // namespace tokdyno
