#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/rig/kind.hpp"
#include "kinds/rig/plan.hpp"
#include "kinds/rig/results.hpp"

namespace tokdyno {

Action define_rig(CLI::App& app) {
  struct Flags : LabFlags {
    RigOptions rig;
    std::string run;
  };
  const auto flags = std::make_shared<Flags>();
  RigOptions& rig = flags->rig;
  app.add_option("--test,--tier", rig.test, "S or M; by default the link's, else the largest that fits")
      ->type_name("ID");
  app.add_option("--submit", rig.submit, "A board's one-time link, to send the result to after a yes")
      ->type_name("URL");
  app.add_option("--run", flags->run, "A saved rig run, in place of measuring")->type_name("RUN");
  app.add_option("--llama-bench", rig.llama_bench, "In place of the one on PATH")->type_name("PATH");
  app.add_option("--model-file", rig.model_file, "The test's model, if you have it")->type_name("FILE");
  app.add_option("--gpu", rig.gpus, "These GPUs, by doctor's numbers; by default the fewest that fit")
      ->type_name("LIST")
      ->delimiter(',')
      ->check(between(0, 1000));
  app.add_flag("--no-mmap", rig.no_mmap, "Load the model without mapping it, as Strix Halo needs");
  app.add_option("--tests", rig.tests_file, "Further tests, as JSON")->type_name("FILE");
  app.add_flag("--yes", rig.yes, "Agree beforehand to the download and to sending");
  flags->add_to(app);
  return [flags] {
    Guard guard({.lab = flags->lab});
    Reporter reporter(guard, flags->json, /*several=*/false);
    if (!flags->rig.submit.empty() && parse_url(flags->rig.submit).prefix.empty())
      refuse("--submit takes the whole one-time link from a board's \"Take part\" page");
    const bool measures = flags->run.empty();
    int status = 0;
    if (measures) status = reporter.report({[&] { return measure_rig(guard, plan_rig(guard, flags->rig)); }});
    const Run run = measures ? reporter.runs().front() : guard.lab.read(guard.lab.require(flags->run));
    const json::value result = is_of_kind(run, kRig) ? encode(run.findings.get<RigFindings>().result) : nullptr;
    if (result.is_null() && measures) return status;
    if (result.is_null()) refuse("{} is not a valid rig run, so it has no result to send", run.id);
    if (flags->json) {
      if (!measures) print(runs_as_json({run}, false));
      say(dump_pretty(result));
    } else {
      print("\n" + dump_pretty(result));
    }
    submit_rig(guard.lab, run, flags->rig);
    return status;
  };
}

}  // namespace tokdyno
