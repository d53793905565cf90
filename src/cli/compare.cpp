#include "across/comparison_view.hpp"
#include "across/selection.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "os/console.hpp"
#include "report/conditions.hpp"

namespace tokdyno {

Action define_compare(CLI::App& app) {
  struct Flags : LabFlags {
    Strings names;
    std::string format;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("names", flags->names, "Runs, configs or models, of which ratios are to the first; all by default")
      ->type_name("");
  app.add_option("--format,-f", flags->format, "md gives a table to paste")
      ->type_name("")
      ->check(one_of({"md", "markdown"}));
  flags->add_to(app);
  app.get_option("--format")->excludes("--json");
  return [flags] {
    const Selection selection = select_sides(Lab::existing(flags->lab), flags->names);
    const bool is_one_run =
        flags->names.size() == 1 && selection.sides.front().name == selection.sides.front().runs.back().id;
    if (selection.sides.empty() || is_one_run)
      refuse("give two or more runs or configs to compare. `tokdyno list` shows them.");
    const Comparison comparison = compare_sides(selection.sides, selection.evidence);
    if (!flags->format.empty()) {
      print(comparison_as_markdown(comparison, machine_of(selection.sides.front().runs.back())));
    } else {
      print(flags->json ? dump_pretty(encode(comparison)) : render_comparison(comparison));
    }
    return 0;
  };
}

}  // namespace tokdyno
