#include "site/site.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "os/console.hpp"

namespace tokdyno {

Action define_site(CLI::App& app) {
  struct Flags : LabFlags {
    std::string out;
    std::string title;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("--out,-o", flags->out, "The folder to write it to")->type_name("DIR")->required();
  app.add_option("--title", flags->title, "In place of the title in the lab's tokdyno.toml")->type_name("TEXT");
  flags->add_to(app);
  return [flags] {
    if (flags->out.empty()) refuse("--out needs a folder");
    const SiteSummary site = build_site(Lab::existing(flags->lab), flags->out, flags->title);
    say(fmt::format("Published {} of {}{}.", counted(site.runs, "run"), counted(site.configs, "config"),
                    site.withheld > 0 ? fmt::format(", and withheld {}", site.withheld) : ""));
    print(flags->json ? dump_pretty(encode(site)) : site.index + "\n");
    return 0;
  };
}

}  // namespace tokdyno
