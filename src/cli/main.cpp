#include "base/console.hpp"
#include "base/interrupt.hpp"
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
};

[[noreturn]] void refuse_extras(const CLI::App& app, const Strings& extras) {
  Strings known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  const bool is_command = !known.empty() && !extras.front().starts_with('-');
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  const std::string word = extras.front().substr(0, extras.front().find('='));
  refuse("{} '{}'.{} See `tokdyno {}--help`.",
         is_command              ? "unknown command"
         : word.starts_with('-') ? "unknown flag"
                                 : "unexpected argument",
         excerpt(word), suggestion(word, known), app.get_parent() != nullptr ? app.get_name() + " " : "");
}

int run_command(int argc, char** argv) {
  CLI::App app("tokdyno measures local LLMs: which model, quantisation and settings to run on this machine.",
               "tokdyno");
  app.set_version_flag("--version", fmt::format("tokdyno {}", tool_version()));
  app.require_subcommand(0, 1)->allow_extras();
  app.get_formatter()->column_width(28);
  Action action;
  for (const CommandEntry& entry : kCommands) {
    CLI::App* command = app.add_subcommand(entry.name, entry.job);
    // Only the command that is named pays for building its flags.
    if (argc > 1 && std::string_view(argv[1]) == entry.name) action = entry.define(*command);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse("{}. See `tokdyno {} --help`.", error.what(), argv[1]);
  }
  for (const CLI::App* level : {&app, app.get_subcommands().empty() ? &app : app.get_subcommands().front()}) {
    Strings extras = level->remaining();
    std::erase(extras, "--");
    if (!extras.empty()) refuse_extras(*level, extras);
  }
  if (action) return action();
  say(app.help());
  return 2;
}

int complain(const std::exception& error, int status) {
  show_progress("");
  say(fmt::format("tokdyno: {}", error.what()));
  return status;
}

}  // namespace
}  // namespace tokdyno

int main(int argc, char** argv) {
  using namespace tokdyno;  // NOLINT(google-build-using-namespace)
  catch_signals();
  try {
    return run_command(argc, argv);
  } catch (const Interrupted& interruption) {
    return complain(interruption, 130);
  } catch (const BadInput& error) {
    return complain(error, 2);
  } catch (const std::exception& error) {
    return complain(error, 1);
  }
}
