#include "kinds/bench/kind.hpp"

#include "kinds/bench/measure.hpp"

namespace tokdyno {
namespace {

Outcome bench_step(Guard& guard, const Target& target, const BatchOptions& /*batch*/, Strings& /*left_out*/) {
  return measure_bench(guard, target, {}, {});
}

}  // namespace

const RunKind kBench{
    .name = "bench",
    .format = result_format<BenchRow, BenchFindings>(),
    .derive = derive_bench,
    .view = view_bench,
    .headline = bench_headline,
    .compared = bench_compared,
    .commands = {{"bench", CommandGroup::speed, "Measure many models, in about a minute each", define_bench}},
    .batch_steps = {{"bench", "bench/", bench_step}}};

}  // namespace tokdyno
