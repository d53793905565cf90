#include "base/registry.hpp"
#include "kinds/ab/kind.hpp"
#include "kinds/bench/kind.hpp"
#include "kinds/chat/kind.hpp"
#include "kinds/depth/kind.hpp"
#include "kinds/eval/kind.hpp"
#include "kinds/import/kind.hpp"
#include "kinds/latency/kind.hpp"
#include "kinds/load/kind.hpp"
#include "kinds/quality/kind.hpp"
#include "kinds/rig/kind.hpp"
#include "kinds/tune/kind.hpp"

namespace tokdyno {

// A new kind of run joins here.
TOKDYNO_REGISTRY(RunKind, run_kinds,
                 kBench,         //
                 kChat,          //
                 kDepth,         //
                 kLatency,       //
                 kLoad,          //
                 kAgentSession,  //
                 kEval,          //
                 kAb,            //
                 kQuality,       //
                 kTune,          //
                 kRig,           //
                 kImport)

}  // namespace tokdyno
