#pragma once

#include "record/run.hpp"
#include "report/conditions.hpp"
#include "report/table.hpp"

namespace tokdyno {

// "model Q4_K_M · llama.cpp b9222 · RTX 3090, 24 GiB, 250 W limit"
std::string heading_of(const Run& run);
std::string model_of(const Run& run);
// "16/16 requests, warmed, no cache hits".
std::string verdict_facts(const Run& run);
// "valid", or "valid, throttled, non-standard".
std::string status_with_tags(const Run& run);

// The run's tables: its figures first.
std::vector<Table> tables_of(const Run& run);
// What goes under the tables: memory, what was not measured, and departures.
Strings notes_of(const Run& run);

// The verdict, the figures, and whatever needs attention.
std::string render_summary(const Run& run);
// The summary, then every check and condition.
std::string render_details(const Run& run);

}  // namespace tokdyno
