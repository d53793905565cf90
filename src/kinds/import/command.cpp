#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/import/importer.hpp"
#include "kinds/import/kind.hpp"
#include "kinds/import/results.hpp"
#include "os/interrupt.hpp"
#include "report/summary.hpp"

namespace tokdyno {

constexpr std::size_t kTestsShown = 500;

Action define_import(CLI::App& app) {
  struct Flags : LabFlags {
    Strings files;
    std::string model;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("file", flags->files,
                 "Output of llama-bench and its kin, llama-benchy, ollama run or vllm bench; standard input by default")
      ->type_name("");
  flags->add_to(app);
  app.add_option("--model", flags->model, "The model's name, where the file has none")->type_name("NAME");
  return [flags] {
    if (flags->files.empty() && input_is_terminal()) refuse("give a file to import, or pipe one in");
    const Lab lab = Lab::locate(flags->lab);
    Importer importer(lab);
    std::vector<Run> runs;
    int status = 0;
    if (flags->files.empty()) flags->files.emplace_back("-");
    for (const std::string& file : flags->files) {
      throw_if_interrupted();
      try {
        Imported imported = importer.import_file(file, flags->model);
        const auto tests = rows_of<ImportRow>(imported.run).size();
        if (!flags->json && !imported.known)
          print(tests <= kTestsShown ? render_summary(imported.run) + "\n"
                                     : fmt::format("{} tests, which `tokdyno show` lists.\n", tests));
        say(fmt::format("{}: {} run {}", file == "-" ? "Standard input" : file,
                        imported.known ? "already in the lab as" : "saved as", imported.run.id));
        runs.push_back(std::move(imported.run));
      } catch (const BadInput& error) {
        say(fmt::format("tokdyno: {}", error.what()));
        status = 2;
      }
    }
    if (flags->json && !runs.empty()) print(runs_as_json(runs, flags->files.size() > 1));
    return status;
  };
}

}  // namespace tokdyno
