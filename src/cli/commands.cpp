#include "cli/commands.hpp"

#include <CLI/CLI.hpp>
#include <array>

#include "kinds/run_kind.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

// In the order of CommandGroup.
constexpr std::array kGroupTitles{"Measure speed", "Measure answers",       "Decide", "Work with runs", "Publish",
                                  "Set up",        "For scripts and shells"};

// A new command joins here, unless it belongs to a kind of run.
constexpr std::array kOtherCommands{
    Subcommand{"run", CommandGroup::speed, "Run all that each config asks for; resumable", define_run},
    Subcommand{"pick", CommandGroup::deciding, "Name the config to run", define_pick},
    Subcommand{"serve", CommandGroup::deciding, "Run a config for real use, on a fixed port", define_serve},
    Subcommand{"list", CommandGroup::results, "List the lab's runs or configs", define_list},
    Subcommand{"show", CommandGroup::results, "Show all of one run", define_show},
    Subcommand{"compare", CommandGroup::deciding, "Set runs or configs side by side", define_compare},
    Subcommand{"rank", CommandGroup::deciding, "Rank the lab's configs by their scores", define_rank},
    Subcommand{"export", CommandGroup::results, "Write runs as files, or a config for another program", define_export},
    Subcommand{"verify", CommandGroup::results, "Recompute runs from their raw data", define_verify},
    Subcommand{"rm", CommandGroup::results, "Remove runs or configs, with a way back", define_rm},
    Subcommand{"withhold", CommandGroup::publishing, "Keep runs from being published", define_withhold},
    Subcommand{"site", CommandGroup::publishing, "Write the lab as a static web site", define_site},
    Subcommand{"board", CommandGroup::publishing, "Host a leaderboard", define_board},
    Subcommand{"estimate", CommandGroup::deciding, "Estimate whether a model fits a GPU, and how fast it runs",
               define_estimate},
    Subcommand{"init", CommandGroup::set_up, "Write a config from a model or a launch command", define_init},
    Subcommand{"doctor", CommandGroup::set_up, "Say what this machine can measure", define_doctor},
    Subcommand{"calibrate", CommandGroup::set_up, "Measure tokdyno's own timing error here", define_calibrate},
    Subcommand{"simulate", CommandGroup::tools, "Serve scripted answers with known timings", define_simulate},
    Subcommand{"schema", CommandGroup::tools, "Print the JSON Schema of a file format", define_schema},
    Subcommand{"completions", CommandGroup::tools, "Print the completion script for a shell", define_completions},
    Subcommand{"man", CommandGroup::tools, "Print the man page", define_man},
};

std::vector<Subcommand> all_commands() {
  std::vector<Subcommand> commands;
  for (const RunKind* kind : run_kinds()) commands.append_range(kind->commands);
  commands.append_range(kOtherCommands);
  std::ranges::stable_sort(commands, {}, &Subcommand::group);
  return commands;
}

}  // namespace

Action define_commands(CLI::App& app, std::string_view named) {
  app.name("tokdyno")->description(
      "tokdyno measures local LLMs: which model, quantisation and settings to run on this machine.");
  app.set_version_flag("--version", fmt::format("tokdyno {}", tool_version()));
  app.require_subcommand(0, 1)->allow_extras();
  app.get_formatter()->column_width(28);
  Action action;
  for (const Subcommand& entry : all_commands()) {
    CLI::App* command = app.add_subcommand(entry.name, entry.job);
    command->group(kGroupTitles.at(static_cast<std::size_t>(entry.group)));
    // Only the command that is named pays for building its flags.
    if (named == entry.name) action = entry.define(*command);
  }
  app.footer("Start with `tokdyno bench`. `tokdyno COMMAND --help` lists a command's flags.");
  return action;
}

}  // namespace tokdyno
