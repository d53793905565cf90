#include "across/pick.hpp"
#include "across/selection.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "host/snapshot.hpp"
#include "lab/lab.hpp"
#include "measure/target.hpp"
#include "os/console.hpp"
#include "record/settings.hpp"
#include "report/conditions.hpp"
#include "setup/serve.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

// Returns the entries of the machine that is named. With no name, it takes the lab's only machine, or else the local
// one.
std::vector<const Entry*> on_one_machine(const std::vector<Entry>& entries, const std::string& named) {
  std::map<std::string, std::vector<const Entry*>> machines;
  for (const Entry& entry : entries) machines[entry.machine.value_or("remote")].push_back(&entry);
  if (named.empty() && machines.size() == 1) return machines.begin()->second;
  const Sensors sensors = find_sensors();
  const std::string wanted = named.empty() ? machine_hash(take_snapshot(sensors, read_user_settings().label)) : named;
  Strings known;
  for (const auto& [hash, own] : machines) {
    if (hash.starts_with(wanted)) return own;
    known.push_back(fmt::format("{} ({})", hash, machine_of(own.front()->described_by())));
  }
  refuse("the lab has no run of {}. Give --machine, one of: {}.", named.empty() ? "this machine" : "that machine",
         join(known, ", "));
}

// Returns the name by which `serve` starts the entry as it was measured, or null if that is no longer possible.
MaybeText name_to_serve(const Entry& entry, const Lab& lab) {
  try {
    const Origin origin = find_origin(entry.described_by().id, {}, lab);
    if (!origin.url.empty() && !is_of_a_local_ollama(entry.described_by())) return std::nullopt;
    if (origin.config_file.empty() || !origin.settings.empty())
      return name_for_a_command(entry.name, entry.described_by(), lab);
    const Path file = origin.config_file;
    const bool is_in_the_lab = fs::weakly_canonical(file.parent_path()) == fs::weakly_canonical(lab.configs_folder());
    return is_in_the_lab ? file.stem() : file;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

// Says how to run the entry.
std::string how_to_run(const Entry& entry, const MaybeText& serve_command, const Lab& lab) {
  const Run& run = entry.described_by();
  if (serve_command) return "\n  " + printable(*serve_command) + "\n";
  if (!run.launch)
    return paragraph("", 0,
                     fmt::format("It was reached by URL, so its launch command is not known. See run {}.", run.id));
  // The terminal gets the command whole.
  return "\nIts config has changed or is not here. It was launched as:\n  " +
         printable(launch_line(lab.read_whole(run.id).launch.value())) + "\n";
}

std::string render_pick(const Pick& choice, const std::string& how) {
  std::string out = choice.entry != nullptr ? styled("Run " + printable(choice.entry->name), Style::bold) + "\n"
                                            : "Nothing to pick\n";
  out += paragraph("Why: ", 5, choice.why);
  if (choice.entry != nullptr && !choice.entry->tags.empty())
    out += paragraph("Tags: ", 6, join(choice.entry->tags, ", "));
  out += how;
  if (!choice.runners_up.empty()) out += "\n" + paragraph("Next: ", 6, join(choice.runners_up, ", "));
  if (!choice.tied_with.empty()) out += "\n" + paragraph("Tied with: ", 11, join(choice.tied_with, ", "));
  if (choice.settle_by) out += fmt::format("To settle it: {}\n", printable(*choice.settle_by));
  if (!choice.ruled_out.empty()) out += "\nRuled out\n";
  for (const auto& [name, reason] : choice.ruled_out) out += paragraph("  ", 2, fmt::format("{}: {}", name, reason));
  return out;
}

}  // namespace

Action define_pick(CLI::App& app) {
  struct Flags : LabFlags {
    Wants wants;
    std::string machine;
  };
  const auto flags = std::make_shared<Flags>();
  Wants& wants = flags->wants;
  app.add_option("--for", wants.goal, "coding by default")
      ->type_name("")
      ->check(one_of({"coding", "speed", "efficiency"}));
  app.add_option("--vram", wants.vram_gib, "The most VRAM")->type_name("GIB")->check(between(0, 1e5));
  app.add_option("--context", wants.context, "The least context")->type_name("N")->transform(tokens_between(1, 1e8));
  app.add_option("--min-speed", wants.least_tok_s, "The least decode speed")
      ->type_name("TOK_S")
      ->check(between(0, 1e5));
  app.add_option("--max-power", wants.most_power_w, "The most GPU power")->type_name("W")->check(between(0, 1e5));
  app.add_option("--machine", flags->machine, "Of a lab with several; this one by default")->type_name("HASH");
  flags->add_to(app);
  return [flags] {
    const Lab lab = Lab::existing(flags->lab);
    std::vector<Run> runs;
    lab.for_each_run([&](Run&& run) {
      run.checks = std::vector<Check>();  // they are much of a run's size, and no part of the choice
      runs.push_back(std::move(run));
    });
    std::vector<Entry> entries = entries_of(runs);
    if (entries.empty()) refuse("the lab {} has no run to pick from. `tokdyno bench` makes some.", lab.root().string());
    follow_renamed_configs(entries, lab);
    Pick choice = pick(on_one_machine(entries, flags->machine), runs, flags->wants);
    if (choice.settle_by) *choice.settle_by += lab.flag();
    const MaybeText name = choice.entry != nullptr ? name_to_serve(*choice.entry, lab) : std::nullopt;
    const MaybeText serve_command = name ? MaybeText(lab.command({"serve", *name})) : std::nullopt;

    json::object record = encode(choice).as_object();
    record["config"] = choice.entry != nullptr ? encode(*choice.entry) : nullptr;
    // JSON is often passed on, so it has the launch command as it is published.
    const bool was_launched = choice.entry != nullptr && choice.entry->described_by().launch;
    record["command"] = was_launched ? encode(launch_line(*choice.entry->described_by().launch)) : nullptr;
    record["serve"] = choice.entry != nullptr && name
                          ? encode("tokdyno " + shell_line(Strings{"serve", choice.entry->name}))
                          : nullptr;
    const std::string how =
        choice.entry != nullptr && !flags->json ? how_to_run(*choice.entry, serve_command, lab) : "";
    print(flags->json ? dump_pretty(record) : render_pick(choice, how));
    return choice.entry != nullptr ? 0 : 1;
  };
}

}  // namespace tokdyno
