#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "command/flags.hpp"
#include "os/console.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kManOpening = R"(.TH TOKDYNO 1 "" "tokdyno {}"
.nh
.ad l
.SH NAME
tokdyno \- a benchmark lab for local LLMs
.SH SYNOPSIS
.B tokdyno
.I command
.RI [ arguments ]
.SH DESCRIPTION
tokdyno measures a model, quantisation and settings on your own machine.
A target is a server's URL, a config (.toml) or a model file (.gguf); with none, it takes the engine that is running here.
Runs are stored in a folder, the lab.
.SH COMMANDS
)";

constexpr std::string_view kManEnding = R"(.SH EXIT STATUS
0 valid; 1 measured, but invalid or failed; 2 bad usage, bad input or a missing prerequisite; 130 interrupted.
.SH FILES
.TP
~/.config/tokdyno/settings.toml
Your paths, keys and hosted model.
.TP
~/.local/share/tokdyno
The lab, unless \-\-lab, TOKDYNO_LAB or a tokdyno.toml in a folder above names another.
.SH SEE ALSO
The manual, in share/doc/tokdyno.
)";

// Escapes a text for roff. The leading \& keeps a dot at the start of a line from being read as a request.
std::string roff(const std::string& text) { return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"); }

std::string describe_command(const CLI::App& command, const std::string& parent) {
  const std::string name = parent + " " + command.get_name();
  std::string heading = name;
  std::string entries;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    std::string label = option->get_name(false, true);
    if (option->get_positional()) {
      label = option->get_name() + (option->get_expected_max() > 1 ? "..." : "");
      heading += option->get_required() ? " " + label : " [" + label + "]";
    }
    const Strings choices = choices_of(*option);
    std::string value;
    if (option->get_expected_max() != 0) value = choices.empty() ? option->get_type_name() : join(choices, " | ");
    entries +=
        fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(label), roff(value), roff(option->get_description()));
  }
  std::string text = fmt::format(".SS {}\n{}.\n{}", roff(heading), roff(command.get_description()), entries);
  for (const CLI::App* inner : command.get_subcommands({})) text += describe_command(*inner, name);
  return text;
}

}  // namespace

Action define_man(CLI::App& app) {
  app.footer("To read it: tokdyno man | man -l -");
  return [] {
    CLI::App program;
    define_commands(program, "");
    std::string page = fmt::format(kManOpening, tool_version());
    for (const CLI::App* listed : program.get_subcommands({})) {
      CLI::App whole;
      const Action owns_the_flags = define_commands(whole, listed->get_name());
      page += describe_command(*whole.get_subcommand(listed->get_name()), "tokdyno");
    }
    print(page + std::string(kManEnding));
    return 0;
  };
}

}  // namespace tokdyno
