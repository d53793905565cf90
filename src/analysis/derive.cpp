#include "analysis/derive.hpp"

#include <algorithm>

#include "analysis/ab.hpp"
#include "analysis/chat.hpp"
#include "analysis/depth.hpp"
#include "analysis/eval.hpp"
#include "analysis/imports.hpp"
#include "analysis/latency.hpp"
#include "analysis/load.hpp"
#include "analysis/quality.hpp"
#include "analysis/rig.hpp"
#include "analysis/tune.hpp"

namespace tokdyno {
namespace {

struct Deriver {
  std::string_view kind;
  void (*derive)(Run&, const Raw&);
};

constexpr std::array kDerivers{Deriver{"chat", derive_chat},       Deriver{"depth", derive_depth},
                               Deriver{"latency", derive_latency}, Deriver{"load", derive_load},
                               Deriver{"import", derive_import},   Deriver{"eval", derive_eval},
                               Deriver{"rig", derive_rig},         Deriver{"ab", derive_ab},
                               Deriver{"quality", derive_quality}, Deriver{"tune", derive_tune}};

}  // namespace

void derive(Run& run, const Raw& raw) {
  const auto* deriver = std::ranges::find(kDerivers, run.kind, &Deriver::kind);
  if (deriver == kDerivers.end()) refuse("this tokdyno does not know runs of kind '{}'", excerpt(run.kind));
  if (run.method > kMethod) refuse("it was derived by method {}, of a newer tokdyno. Upgrade to derive it", run.method);
  run.results.clear();
  run.findings.clear();
  run.checks.clear();
  run.tags.clear();
  run.unknown.clear();
  run.throttled.reset();
  run.telemetry.reset();
  deriver->derive(run, raw);

  if (!run.changes.empty()) {
    run.checks.insert(run.checks.begin(),
                      {"unchanged", Verdict::fail,
                       fmt::format("During the run {}, so the figures are not of one setup. Run again.",
                                   join(run.changes, ", and "))});
  }
  if (run.abandoned_for) run.checks.insert(run.checks.begin(), {"completed", Verdict::fail, *run.abandoned_for});
  if (!run.departures.empty()) run.tags.emplace_back("non-standard");
  const bool failed = first_failure(run) != nullptr;
  run.status = run.interrupted_by ? Status::interrupted : failed ? Status::invalid : Status::valid;
}

Strings run_kinds() {
  Strings kinds;
  for (const Deriver& deriver : kDerivers) kinds.emplace_back(deriver.kind);
  return kinds;
}

bool counts_for_headlines(const Run& run) {
  return run.status == Status::valid && run.throttled != true && run.kind != "import";
}

}  // namespace tokdyno
