#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno rig`: the leaderboard's fixed test of a machine.
extern const RunKind kRig;

void derive_rig(Run& run, const Raw& raw);
Action define_rig(CLI::App& app);

}  // namespace tokdyno
