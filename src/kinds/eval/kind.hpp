#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno eval`: what a config solves in the time that its own speed buys.
extern const RunKind kEval;

void derive_eval(Run& run, const Raw& raw);
RunView view_eval(const Run& run);
std::string eval_headline(const Run& run);
Action define_eval(CLI::App& app);
Action define_meter(CLI::App& app);

}  // namespace tokdyno
