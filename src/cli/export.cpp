#include "report/export.hpp"

#include "base/console.hpp"
#include "cli/command.hpp"

namespace tokdyno {

Action define_export(CLI::App& app) {
  struct Flags : LabFlags {
    Strings runs;
    std::string format;
    std::string out;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("run", flags->runs, "Runs to export; all by default")->type_name("");
  flags->add_to(app);
  app.add_option("--format,-f", flags->format, "By default, what --out ends in, else md")
      ->type_name("")
      ->check(CLI::IsMember({"md", "markdown", "csv", "json", "bundle"}));
  app.add_option("--out,-o", flags->out, "The file to write, in place of standard output")->type_name("FILE");
  return [flags] {
    const Lab lab = Lab::locate(flags->lab);
    std::vector<Run> runs;
    for (const std::string& name : flags->runs) runs.push_back(lab.read(lab.require(name)));
    if (flags->runs.empty()) lab.for_each_run([&](Run&& run) { runs.push_back(std::move(run)); });
    if (runs.empty()) refuse("the lab {} has no runs to export", lab.root().string());

    const std::string format = !flags->format.empty() ? "." + flags->format
                               : flags->json          ? ".json"
                                                      : lower(Path(flags->out).extension().string());
    std::string text;
    if (format == ".bundle") {
      text = bundle_header();
      for (const Run& run : runs) text += bundle_line(lab, run.id);
    } else {
      text = format == ".csv"    ? export_csv(runs)
             : format == ".json" ? runs_as_json(runs, flags->runs.size() != 1)
                                 : export_markdown(runs);
    }
    if (flags->out.empty() || flags->out == "-") {
      print(text);
    } else {
      write_atomically(flags->out, text);
      say(fmt::format("Wrote {} to {}", counted(std::ssize(runs), "run"), flags->out));
    }
    return 0;
  };
}

}  // namespace tokdyno
