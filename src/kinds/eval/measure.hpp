#pragma once

#include "kinds/eval/benchmarks/benchmark.hpp"
#include "kinds/eval/metered_engine.hpp"

namespace tokdyno {

using Benchmarks = std::vector<std::unique_ptr<Benchmark>>;

// Returns the benchmarks that can be set up here. For each of the others, `missing` gets the reason.
Benchmarks prepare_benchmarks(const Strings& names, const EvalOptions& options, Strings& missing);

// One run, with a row for each benchmark. Unfinished work of the same kind is taken up where it stopped.
Outcome measure_eval(Guard& guard, const Target& target, const Benchmarks& benchmarks, const MeteringOptions& options);

// A new run from the stored answers of an old one. It needs no model.
Run regrade(const Lab& lab, Run run, const EvalOptions& options);

// Puts the settings into the run, with every row's departures.
void note_eval_settings(Run& run, const EvalSettings& settings);

}  // namespace tokdyno
