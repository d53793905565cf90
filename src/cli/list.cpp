#include "command/flags.hpp"
#include "kinds/run_kind.hpp"
#include "lab/lab.hpp"
#include "report/listing.hpp"

namespace tokdyno {

Action define_list(CLI::App& app) {
  struct Flags : LabFlags {
    std::string kind;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_to(app);
  app.add_option("--kind", flags->kind, "Only runs of this kind")->type_name("")->check(one_of(run_kind_names()));
  return [flags] {
    Lab lab = Lab::existing(flags->lab);
    if (flags->json) lab = lab.with_results_as_stored();
    Table table = empty_listing();
    JsonListWriter list(print);
    lab.for_each_run(
        [&](Run&& run) {
          if (!flags->kind.empty() && run.kind != flags->kind) return;
          if (flags->json) list.add(dump(run_to_json(run)));
          if (!flags->json) table.rows.push_back(listing_line(run));
        },
        true);
    if (flags->json) {
      list.finish();
    } else if (table.rows.empty()) {
      say(fmt::format("No {}runs in {}. `tokdyno {}` makes one.", flags->kind.empty() ? "" : flags->kind + " ",
                      lab.root().string(), flags->kind.empty() ? "chat" : flags->kind));
    } else {
      print(render_listing(table));
    }
    return 0;
  };
}

}  // namespace tokdyno
