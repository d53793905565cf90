#include "kinds/rig/kind.hpp"

#include "kinds/depth/kind.hpp"
#include "kinds/rig/results.hpp"

namespace tokdyno {

const RunKind kRig{.name = "rig",
                   .subject = Subject::no_one_config,
                   .format = result_format<DepthRow, RigFindings>(),
                   .derive = derive_rig,
                   .view = view_speed_tests,
                   .headline = depth_headline,
                   .compared = depth_compared,
                   .commands = {{"rig", CommandGroup::publishing, "Take the leaderboard's test", define_rig}}};

}  // namespace tokdyno
