#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno import`: another tool's results, stored as a run.
extern const RunKind kImport;

void derive_import(Run& run, const Raw& raw);
RunView view_import(const Run& run);
std::string import_headline(const Run& run);
ComparedRows import_compared(const Run& run);
Action define_import(CLI::App& app);

}  // namespace tokdyno
