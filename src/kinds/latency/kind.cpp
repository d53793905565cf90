#include "kinds/latency/kind.hpp"

#include "kinds/batch_options.hpp"
#include "kinds/latency/measure.hpp"
#include "kinds/latency/results.hpp"

namespace tokdyno {
namespace {

Outcome latency_step(Guard& guard, const Target& target, const BatchOptions& /*batch*/, Strings& /*left_out*/) {
  return measure_latency(guard, target, {});
}

}  // namespace

const RunKind kLatency{.name = "latency",
                       .format = result_format<LatencyRow, LatencyFindings>(),
                       .derive = derive_latency,
                       .view = view_latency,
                       .headline = latency_headline,
                       .compared = latency_compared,
                       .commands = {{"latency", CommandGroup::speed,
                                     "Measure the first response: cold, new prompt, same prompt", define_latency}},
                       .batch_steps = {{"latency", "latency/", latency_step}}};

}  // namespace tokdyno
