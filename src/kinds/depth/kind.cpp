#include "kinds/depth/kind.hpp"

#include "kinds/batch_options.hpp"

namespace tokdyno {
namespace {

Outcome bench_ladder_step(Guard& guard, const Target& target, const BatchOptions& batch, Strings& /*left_out*/) {
  return measure_bench_ladder(guard, target, batch.depth);
}

Outcome served_ladder_step(Guard& guard, const Target& target, const BatchOptions& batch, Strings& /*left_out*/) {
  return measure_served_ladder(guard, target, batch.depth);
}

}  // namespace

const RunKind kDepth{.name = "depth",
                     .format = result_format<DepthRow>(),
                     .derive = derive_depth,
                     .view = view_depth,
                     .headline = depth_headline,
                     .compared = depth_compared,
                     .variant = depth_variant,
                     .rows_are_speed_tests = true,
                     .commands = {{"depth", CommandGroup::speed, "Measure speed by context depth", define_depth}},
                     .batch_steps = {{"depth", "depth-llama-bench/", bench_ladder_step, has_llama_bench},
                                     {"depth", "depth-server/", served_ladder_step}}};

}  // namespace tokdyno
