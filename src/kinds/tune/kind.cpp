#include "kinds/tune/kind.hpp"

#include "kinds/tune/results.hpp"

namespace tokdyno {

const RunKind kTune{.name = "tune",
                    .subject = Subject::another_launch,
                    .format = result_format<TuneRow, TuneFindings>(),
                    .derive = derive_tune,
                    .view = view_tune,
                    .headline = tune_headline,
                    .commands = {{"tune", CommandGroup::deciding, "Search for a config's best settings", define_tune}}};

}  // namespace tokdyno
