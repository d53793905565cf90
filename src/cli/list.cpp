#include "base/console.hpp"
#include "cli/command.hpp"
#include "report/listing.hpp"

namespace tokdyno {

Action define_list(CLI::App& app) {
  struct Flags : LabFlags {
    std::string kind;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_to(app);
  app.add_option("--kind", flags->kind, "Only runs of this kind")->type_name("KIND");
  return [flags] {
    const Lab lab = Lab::locate(flags->lab);
    if (!flags->lab.empty() && !is_folder(lab.root())) refuse("there is no lab at {}", flags->lab);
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
      say(fmt::format("No runs in {}. `tokdyno chat` makes one.", lab.root().string()));
    } else {
      print(render_listing(table));
    }
    return 0;
  };
}

}  // namespace tokdyno
