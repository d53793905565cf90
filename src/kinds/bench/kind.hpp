#pragma once

#include "kinds/bench/results.hpp"
#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno bench`: a short ladder through the server, which gives all of a model's main figures in about a minute.
extern const RunKind kBench;

void derive_bench(Run& run, const Raw& raw);
RunView view_bench(const Run& run);
std::string bench_headline(const Run& run);
ComparedRows bench_compared(const Run& run);
Action define_bench(CLI::App& app);

// Says what the run left out for want of time or context. It is empty if nothing was.
std::string what_bench_left_out(const Run& run);

}  // namespace tokdyno
