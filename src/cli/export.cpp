#include "report/export.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "lab/bundle.hpp"
#include "lab/public_run.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "setup/serve.hpp"

namespace tokdyno {
namespace {

// Writes one run at a time, since a lab may not fit in memory, and returns how many it wrote. With no ids, it writes
// every published run.
std::int64_t write_runs(const Lab& lab, const Strings& ids, const std::string& format, const TextSink& sink) {
  std::int64_t count = 0;
  CsvSheet sheet;
  JsonListWriter list(sink);
  const bool as_list = format == ".json" && ids.size() != 1;
  const auto write = [&](Run&& stored) {
    const Run run = make_public(lab, std::move(stored)).run;
    const bool first = count == 0;
    ++count;
    if (format == ".csv") {
      sheet.add(run);
    } else if (as_list) {
      list.add(trim(dump_pretty(run_to_json(run))));
    } else if (format == ".json") {
      sink(dump_pretty(run_to_json(run)));
    } else if (format == ".bundle") {
      sink((first ? bundle_header() : "") + bundle_line(lab, run.id));
    } else {
      sink((first ? "" : "\n") + run_as_markdown(run));
    }
  };
  const bool is_data = format == ".csv" || format == ".json" || format == ".bundle";
  const Lab source = is_data ? lab.with_results_as_stored() : lab;
  for (const std::string& id : ids) write(source.read(id));
  if (ids.empty()) source.for_each_run(write);
  if (count == 0) refuse("the lab {} has no run that can be read", lab.root().string());
  if (format == ".csv") sheet.write(sink);
  if (as_list) list.finish();
  return count;
}

// These formats hold a config, and no runs.
constexpr std::array<std::string_view, 2> kConfigFormats{"llama-swap", "modelfile"};

std::string config_for_another_program(const Strings& names, const std::string& format, const std::string& lab) {
  if (names.empty() || (names.size() > 1 && format == "modelfile"))
    refuse("--format {} takes the name of a config", format);
  Guard guard({.lab = lab});
  std::string text;
  for (const std::string& name : names) {
    const Config config = config_to_serve(guard, guard.origin_of(name));
    if (format == "modelfile") return as_modelfile(config);
    const std::string entry = as_llama_swap_entry(guard, config);
    // Only the first entry keeps its line "models:".
    text += text.empty() ? entry : entry.substr(entry.find('\n') + 1);
  }
  return text;
}

}  // namespace

Action define_export(CLI::App& app) {
  struct Flags : LabFlags {
    Strings runs;
    std::string format;
    std::string out;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("run", flags->runs, "Runs to export, all by default; or a config, for llama-swap or modelfile")
      ->type_name("");
  flags->add_to(app);
  app.add_option("--format,-f", flags->format, "By default, what --out ends in, else md")
      ->type_name("")
      ->check(one_of({"md", "markdown", "csv", "json", "bundle", "llama-swap", "modelfile"}));
  app.add_option("--out,-o", flags->out, "The file to write, in place of standard output")->type_name("FILE");
  return [flags] {
    if (std::ranges::contains(kConfigFormats, flags->format)) {
      const std::string text = config_for_another_program(flags->runs, flags->format, flags->lab);
      if (flags->out.empty() || flags->out == "-") {
        print(text);
      } else {
        write_atomically(flags->out, text);
      }
      return 0;
    }
    const Lab lab = Lab::existing(flags->lab);
    Strings ids;
    for (const std::string& name : flags->runs) ids.push_back(lab.require(name));
    if (ids.empty() && lab.published_ids().empty()) refuse("the lab {} has no runs to export", lab.root().string());
    // --format counts before --json, and --json before the ending of --out. An empty format is Markdown.
    std::string format = lower(Path(flags->out).extension().string());
    if (flags->json) format = ".json";
    if (!flags->format.empty()) format = "." + flags->format;
    if (!format.empty() && !contains(" .md .markdown .txt .csv .json .bundle ", " " + format + " "))
      refuse("tokdyno cannot write a {} file. End its name in .md, .csv, .json or .bundle, or give --format.", format);
    if (flags->out.empty() || flags->out == "-") {
      write_runs(lab, ids, format, print);
      return 0;
    }
    AtomicFile file(flags->out);
    const std::int64_t count = write_runs(lab, ids, format, [&](std::string_view text) { file.write(text); });
    file.commit();
    say(fmt::format("Wrote {} to {}", counted(count, "run"), flags->out));
    return 0;
  };
}

}  // namespace tokdyno
