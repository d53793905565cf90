#include "cli/command.hpp"

namespace tokdyno {
namespace {

struct CommandEntry {
  const char* name;
  const char* job;
  Definition* define;
};

constexpr std::array kCommands{
    CommandEntry{"chat", "Measure chat speed: first token, decode, end to end", define_chat},
    CommandEntry{"depth", "Measure speed by context depth", define_depth},
    CommandEntry{"latency", "Measure the first response: cold, new prompt, same prompt", define_latency},
    CommandEntry{"load", "Measure many streams at once, or an agent session", define_load},
    CommandEntry{"eval", "Score what a config solves in the time its speed buys", define_eval},
    CommandEntry{"meter", "Serve a model to your own harness, under the same allowance", define_meter},
    CommandEntry{"run", "Run all that each config asks for; resumable", define_run},
    CommandEntry{"ab", "Say whether B is faster than A", define_ab},
    CommandEntry{"quality", "Measure what a quantisation costs: perplexity, KL divergence", define_quality},
    CommandEntry{"tune", "Search for a config's best settings", define_tune},
    CommandEntry{"pick", "Name the config to run", define_pick},
    CommandEntry{"list", "List the lab's runs", define_list},
    CommandEntry{"show", "Show all of one run", define_show},
    CommandEntry{"compare", "Set runs or configs side by side", define_compare},
    CommandEntry{"rank", "Rank the lab's configs by their scores", define_rank},
    CommandEntry{"import", "Store other tools' results as runs", define_import},
    CommandEntry{"export", "Write runs as Markdown, CSV, JSON or a bundle", define_export},
    CommandEntry{"verify", "Recompute runs from their raw data", define_verify},
    CommandEntry{"site", "Write the lab as a static web site", define_site},
    CommandEntry{"rig", "Take the leaderboard's test", define_rig},
    CommandEntry{"board", "Host a leaderboard", define_board},
    CommandEntry{"estimate", "Estimate whether a model fits a GPU, and how fast it runs", define_estimate},
    CommandEntry{"init", "Write a config from a model or a launch command", define_init},
    CommandEntry{"doctor", "Say what this machine can measure", define_doctor},
    CommandEntry{"calibrate", "Measure tokdyno's own timing error here", define_calibrate},
    CommandEntry{"simulate", "Serve scripted answers with known timings", define_simulate},
    CommandEntry{"schema", "Print the JSON Schema of a file format", define_schema},
    CommandEntry{"completions", "Print the completion script for a shell", define_completions},
    CommandEntry{"man", "Print the man page", define_man},
};

}  // namespace

Action define_commands(CLI::App& app, std::string_view named) {
  app.name("tokdyno")->description(
      "tokdyno measures local LLMs: which model, quantisation and settings to run on this machine.");
  app.set_version_flag("--version", fmt::format("tokdyno {}", tool_version()));
  app.require_subcommand(0, 1)->allow_extras();
  app.get_formatter()->column_width(28);
  Action action;
  for (const CommandEntry& entry : kCommands) {
    CLI::App* command = app.add_subcommand(entry.name, entry.job);
    // Only the command that is named pays for building its flags.
    if (named == entry.name) action = entry.define(*command);
  }
  app.footer("Start with `tokdyno chat --quick`. `tokdyno COMMAND --help` lists a command's flags.");
  return action;
}

}  // namespace tokdyno
