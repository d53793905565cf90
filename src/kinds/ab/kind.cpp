#include "kinds/ab/kind.hpp"

#include "kinds/ab/results.hpp"

namespace tokdyno {

const RunKind kAb{.name = "ab",
                  .subject = Subject::no_one_config,
                  .format = result_format<AbRow>(),
                  .derive = derive_ab,
                  .view = view_ab,
                  .headline = ab_headline,
                  .commands = {{"ab", CommandGroup::deciding, "Say whether B is faster than A", define_ab}}};

}  // namespace tokdyno
