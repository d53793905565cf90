#pragma once

#include "kinds/eval/benchmarks/benchmark.hpp"
#include "kinds/eval/sandbox/python.hpp"

namespace tokdyno {

inline constexpr double kDeepTaskSeconds = 1200;
inline constexpr std::size_t kDeepTasks = 30;

// Gives one job to an adapter that drives containers, and removes them afterwards. An agent reaches the model only
// through `meter`, and is stopped as soon as its allowance is spent. Then, and where its commands take too long, the
// answer is {"note": why}. Throws TaskFault.
Solution run_harness(const Python& python, const std::string& script, json::object job, Meter* meter = nullptr,
                     double task_time_s = 0);

// Reads a grade from an adapter's {"passed": …, "note": …}.
Grade grade_from(const json::value& verdict);

// Returns a reason for Benchmark::unfit if `passes` fails twice.
// A reference solution gets two tries, since one failure may be chance.
MaybeText fails_twice(const std::function<bool()>& passes, std::string_view what);

}  // namespace tokdyno
