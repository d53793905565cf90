#include "batch/view.hpp"
#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/depth/flags.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {

Action define_run(CLI::App& app) {
  struct Flags : MeasureFlags {
    Strings configs;
    BatchOptions batch;
    DepthFlags ladder;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("config", flags->configs, "Config files, or names in the lab")->type_name("")->required();
  flags->add_set(app);
  flags->add_to(app);
  flags->ladder.add_to(app);
  app.add_option("--only", flags->batch.only, "These benchmarks, whatever the configs ask for")
      ->type_name("LIST")
      ->check(one_of(batch_benchmarks()))
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_flag("--quick", flags->batch.quick, "The quick form of the chat benchmark");
  app.add_flag("--fresh", flags->batch.fresh, "Start again, and do not resume");
  return [flags] {
    flags->batch.depth = flags->ladder.depth;
    Guard guard(flags->settle());
    const auto results = run_batch(guard, flags->configs, flags->batch);
    std::vector<Run> runs;
    bool failed = false;
    for (const ConfigResult& result : results) {
      runs.insert(runs.end(), result.runs.begin(), result.runs.end());
      failed |= !result.errors.empty();
    }
    if (flags->json) {
      print(runs_as_json(runs, true));
    } else {
      print("\n" + render_batch(results));
    }
    if (interrupted()) return 130;
    return std::max(exit_status_of(runs), failed ? 1 : 0);
  };
}

}  // namespace tokdyno
