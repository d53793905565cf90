#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno quality`: how far a quantisation's predictions drift from a baseline's, by llama-perplexity.
extern const RunKind kQuality;

void derive_quality(Run& run, const Raw& raw);
RunView view_quality(const Run& run);
std::string quality_headline(const Run& run);
ComparedRows quality_compared(const Run& run);
Action define_quality(CLI::App& app);

// Sets several quality runs side by side, with a row for each.
Table quality_table(const std::vector<Run>& runs);

}  // namespace tokdyno
