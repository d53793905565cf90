#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "lab/lab.hpp"
#include "os/console.hpp"
#include "report/summary.hpp"

namespace tokdyno {

Action define_show(CLI::App& app) {
  struct Flags : LabFlags {
    std::string run = "last";
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("run", flags->run, "A run's id, or its start or its last part; the latest by default")->type_name("");
  flags->add_to(app);
  return [flags] {
    const Lab lab = Lab::existing(flags->lab);
    const Run run = lab.read_whole(lab.require(flags->run));
    print(flags->json ? lab.files_of(run.id)("run.json").value_or("") : render_details(run));
    return 0;
  };
}

}  // namespace tokdyno
