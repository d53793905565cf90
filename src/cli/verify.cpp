#include "lab/verify.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "lab/bundle.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/parallel.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kDifferencesShown = 20;

// Verifies what one argument names: a run's folder or its run.json, a run of the lab, or every run of a bundle.
void verify_named(const Lab& lab, const std::string& name, std::vector<Verification>& results) {
  const Path path = Path(name).filename() == "run.json" ? fs::absolute(name).parent_path() : Path(name);
  if (is_file(path / "run.json")) {
    results.push_back(verify_run(name, files_in(path)));
    return;
  }
  if (is_folder(path)) refuse("the folder {0} has no run.json. For a whole lab, write --lab {0}.", name);
  if (!is_file(name) && name != "-") {
    const std::string id = lab.require(name);
    results.push_back(verify_run(id, lab.files_of(id)));
    return;
  }
  const std::string text = read_text(name, 2048 * kMiB);
  if (!is_bundle(text))
    refuse("{} is not a bundle, so it has no raw data. `tokdyno export --format bundle` writes one.", name);
  for_each_bundled(text, name,
                   [&](const std::string& id, const FileLoader& files) { results.push_back(verify_run(id, files)); });
}

std::string render_verification(const Verification& result) {
  const std::string id = printable(result.id);
  if (result.ok)
    return fmt::format("{}  {}: all {} figures follow from the raw data\n", styled("OK", Style::good), id,
                       result.figures);
  if (result.error) return fmt::format("{}  {}: {}\n", styled("DAMAGED", Style::bad), id, printable(*result.error));
  std::string out =
      fmt::format("{}  {}: {}\n", styled("DIFFERS", Style::bad), id, counted(std::ssize(result.differences), "field"));
  for (const Difference& difference :
       std::span(result.differences).first(std::min(result.differences.size(), kDifferencesShown))) {
    out += fmt::format("  {}: stored {}, recomputed {}\n", printable(difference.field),
                       excerpt(dump(difference.stored), 60), excerpt(dump(difference.recomputed), 60));
  }
  return out;
}

}  // namespace

Action define_verify(CLI::App& app) {
  struct Flags : LabFlags {
    Strings names;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("run", flags->names, "Runs, run folders or bundles; the whole lab by default")->type_name("");
  flags->add_to(app);
  return [flags] {
    const Lab lab = Lab::locate(flags->lab);
    std::vector<Verification> results;
    for (const std::string& name : flags->names) verify_named(lab, name, results);
    if (flags->names.empty()) {
      const Strings ids = lab.ids();
      results.resize(ids.size());
      for_each_in_parallel(ids.size(), [&](std::size_t i) { results[i] = verify_run(ids[i], lab.files_of(ids[i])); });
    }
    if (results.empty()) refuse("there are no runs to verify");
    if (flags->json) {
      print(dump_pretty(encode(results)));
    } else {
      for (const Verification& result : results) print(render_verification(result));
    }
    return std::ranges::all_of(results, &Verification::ok) ? 0 : 1;
  };
}

}  // namespace tokdyno
