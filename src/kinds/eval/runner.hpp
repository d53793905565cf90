#pragma once

#include "kinds/eval/benchmarks/benchmark.hpp"
#include "kinds/eval/metered_engine.hpp"
#include "kinds/eval/saved_work.hpp"

namespace tokdyno {

// Makes and grades every attempt of the benchmark that `saved` lacks. `later_s` is the most that the benchmarks after
// this one may take. Throws Interrupted and Abandoned.
void run_benchmark(MeteredEngine& engine, Benchmark& benchmark, SavedWork& saved, double later_s);

// The most seconds that the attempts still to be made may take.
double seconds_to_go(const Benchmark& benchmark, const Attempts& done);

// Grades an attempt, and tries again after a fault. A fault that lasts becomes the attempt's ending.
Grade grade_attempt(Benchmark& benchmark, Attempt& attempt);

}  // namespace tokdyno
