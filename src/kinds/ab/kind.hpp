#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno ab`: whether B is faster than A. The two take turns, so that heat and other drift fall on both alike.
extern const RunKind kAb;

void derive_ab(Run& run, const Raw& raw);
RunView view_ab(const Run& run);
std::string ab_headline(const Run& run);
Action define_ab(CLI::App& app);

}  // namespace tokdyno
