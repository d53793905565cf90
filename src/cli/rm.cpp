#include <set>

#include "base/pattern.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "lab/removal.hpp"
#include "os/console.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

// Returns the run that has this id, or else all the runs of this name. With `of_any_config`, a model's name also takes
// the runs that have a config's or a sweep's name.
Strings runs_named(const std::string& name, const Lab& lab, bool of_any_config) {
  if (const MaybeText id = lab.find(name)) return {*id};
  const Run latest = lab.read(lab.require(name));
  Strings ids;
  const auto note = [&](Run&& run) {
    const bool goes_by_model = of_any_config || !is_named(latest, name);
    if (is_named(run, name) || (goes_by_model && has_model_named(run, name))) ids.push_back(run.id);
  };
  lab.for_each_of(lab.ids(), note);
  return ids;
}

// Returns the lab's config that a name or a path means, if any.
std::optional<Path> lab_config_named(const std::string& name, const Lab& lab) {
  const Path file = lab.configs_folder() / Path(name.ends_with(".toml") ? name : name + ".toml").filename();
  std::error_code absent;
  const bool is_that_file = !contains(name, "/") || fs::equivalent(name, file, absent);
  return is_file(file) && is_that_file ? std::optional(file) : std::nullopt;
}

void require_not_extended(const std::vector<Path>& removed, const Lab& lab) {
  for (const Path& other : list_folder(lab.configs_folder())) {
    if (other.extension() != ".toml" || std::ranges::contains(removed, other)) continue;
    const auto parent =
        Pattern(R"(^\s*extends\s*=\s*["'](?:\./)?([^"'/]+?)(?:\.toml)?["'])").find(read_if_present(other).value_or(""));
    if (parent && std::ranges::contains(removed, lab.configs_folder() / ((*parent)[1] + ".toml")))
      refuse("{} extends {}. Remove both, or change it first.", other.stem().string(), (*parent)[1]);
  }
}

}  // namespace

Action define_rm(CLI::App& app) {
  struct Flags : LabFlags {
    Strings names;
    bool undo = false;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("names", flags->names, "Runs, configs, or a model's name for all its runs")->type_name("");
  app.add_flag("--undo", flags->undo, "Put the latest removal back")->excludes("names");
  app.add_option("--lab", flags->lab, "The lab folder")->type_name("DIR");
  return [flags] {
    const Lab lab = Lab::existing(flags->lab);
    if (flags->undo) {
      say("Put back: " + join(undo_last_removal(lab), ", "));
      return 0;
    }
    if (flags->names.empty()) refuse("name the runs or configs to remove. `tokdyno list` shows them.");
    std::set<std::string> ids;
    std::set<Path> files;
    for (const std::string& name : flags->names) {
      if (const auto file = lab_config_named(name, lab)) {
        files.insert(*file);
      } else {
        ids.insert_range(runs_named(name, lab, /*of_any_config=*/false));
      }
    }
    const std::vector<Path> configs(std::from_range, files);
    require_not_extended(configs, lab);
    move_to_trash(lab, Strings(std::from_range, ids), configs);
    Strings removed;
    if (!ids.empty()) removed.push_back(counted(std::ssize(ids), "run"));
    if (!configs.empty())
      removed.push_back(counted(std::ssize(configs), "config") + (ids.empty() ? ", and no run" : ""));
    say(fmt::format("Removed {}. To undo that: {}", join(removed, " and "), lab.command({"rm", "--undo"})));
    return 0;
  };
}

Action define_withhold(CLI::App& app) {
  struct Flags : LabFlags {
    Strings names;
    bool undo = false;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("names", flags->names, "Runs, or a name for all its runs")->type_name("")->required();
  app.add_flag("--undo", flags->undo, "Let them be published again");
  app.add_option("--lab", flags->lab, "The lab folder")->type_name("DIR");
  return [flags] {
    const Lab lab = Lab::existing(flags->lab);
    Strings ids;
    for (const std::string& name : flags->names) append(ids, runs_named(name, lab, /*of_any_config=*/true));
    set_withheld(lab, ids, !flags->undo);
    say(fmt::format("{}: {}", flags->undo ? "No longer withheld" : "Withheld from sites, exports and choices",
                    join(ids, ", ")));
    return 0;
  };
}

}  // namespace tokdyno
