#include "across/comparison_view.hpp"
#include "across/selection.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "os/console.hpp"

namespace tokdyno {

Action define_compare(CLI::App& app) {
  struct Flags : LabFlags {
    Strings names;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("names", flags->names, "Two or more runs or configs; ratios are to the first")->type_name("");
  flags->add_to(app);
  return [flags] {
    if (flags->names.size() < 2) refuse("give two or more runs or configs to compare. `tokdyno list` shows them.");
    const Comparison comparison = compare_sides(select_sides(Lab::existing(flags->lab), flags->names));
    print(flags->json ? dump_pretty(encode(comparison)) : render_comparison(comparison));
    return 0;
  };
}

}  // namespace tokdyno
