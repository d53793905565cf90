#include "kinds/load/kind.hpp"

#include "kinds/batch_options.hpp"
#include "kinds/load/measure.hpp"

namespace tokdyno {
namespace {

Outcome load_step(Guard& guard, const Target& target, const BatchOptions& /*batch*/, Strings& /*left_out*/) {
  return measure_load(guard, target, {});
}

Outcome agent_step(Guard& guard, const Target& target, const BatchOptions& /*batch*/, Strings& /*left_out*/) {
  return measure_agent(guard, target, {});
}

}  // namespace

const RunKind kLoad{
    .name = "load",
    .format = result_format<LoadRow, LoadFindings>(),
    .derive = derive_load,
    .view = view_load,
    .headline = load_headline,
    .compared = load_compared,
    .commands = {{"load", CommandGroup::speed, "Measure many streams at once, or an agent session", define_load}},
    .batch_steps = {{"load", "load/", load_step}}};

const RunKind kAgentSession{.name = "load",
                            .only_protocol = "agent/",
                            .format = result_format<TurnRow>(),
                            .derive = derive_agent,
                            .view = view_agent,
                            .headline = agent_headline,
                            .compared = agent_compared,
                            .batch_steps = {{"agent", "agent/", agent_step}}};

}  // namespace tokdyno
