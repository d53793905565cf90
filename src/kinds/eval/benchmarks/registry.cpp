#include "base/registry.hpp"
#include "kinds/eval/benchmarks/benchmark.hpp"

namespace tokdyno {

// A new benchmark joins here. It counts towards the coding-work score only if kScoredBenchmarks names it too.
TOKDYNO_REGISTRY(BenchmarkKind, benchmark_kinds,
                 kAimeBenchmark,      //
                 kGpqaBenchmark,      //
                 kLiveCodeBenchmark,  //
                 kBfclBenchmark,      //
                 kSweBenchmark,       //
                 kTerminalBenchmark)

}  // namespace tokdyno
