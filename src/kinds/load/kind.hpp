#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno load`: many streams at once, in levels of rising load.
extern const RunKind kLoad;

void derive_load(Run& run, const Raw& raw);
RunView view_load(const Run& run);
std::string load_headline(const Run& run);
ComparedRows load_compared(const Run& run);
Action define_load(CLI::App& app);

// `tokdyno load --agent`: one coding session that grows turn by turn. Its runs are stored as load runs too.
extern const RunKind kAgentSession;

void derive_agent(Run& run, const Raw& raw);
RunView view_agent(const Run& run);
std::string agent_headline(const Run& run);
ComparedRows agent_compared(const Run& run);

}  // namespace tokdyno
