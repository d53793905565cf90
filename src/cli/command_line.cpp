#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <array>

#include "base/pattern.hpp"
#include "cli/commands.hpp"
#include "host/hosted_model.hpp"
#include "kinds/eval/sandbox/containers.hpp"
#include "os/child.hpp"
#include "os/console.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

// Returns the innermost command that the words named, and its full name, such as "tokdyno board serve".
std::pair<const CLI::App*, std::string> reached(const CLI::App& app) {
  const CLI::App* command = &app;
  std::string name = app.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    name += " " + command->get_name();
  }
  return {command, name};
}

void refuse_extras(const CLI::App& app) {
  Strings extras = app.remaining(true);
  std::erase(extras, "--");
  if (extras.empty()) return;
  const auto [command, name] = reached(app);
  const std::string word = extras.front().substr(0, extras.front().find('='));
  if (name == "tokdyno init" && word.size() > 1 && word[1] != '-')
    refuse("unknown flag '{}'. A launch command goes after --: tokdyno init -- llama-server -m model.gguf",
           excerpt(word));
  const bool is_flag = word.starts_with('-');
  Strings known;
  for (const CLI::App* inner : command->get_subcommands({})) known.push_back(inner->get_name());
  const char* what = known.empty() ? "unexpected argument" : "unknown command";
  if (is_flag) {
    what = "unknown flag";
    known.clear();
  }
  for (const CLI::Option* option : command->get_options()) {
    if (!option->get_positional()) known.push_back(option->get_name());
  }
  refuse("{} '{}'.{} See `{} --help`.", what, excerpt(word), suggestion(word, known), name);
}

// Rewords a parse error, since CLI11's own messages name its types, and not the user's slip.
std::string plain_words(const CLI::ParseError& error, const CLI::App& command) {
  const std::string text = error.what();
  if (const auto parts = Pattern(R"(\ACould not convert: (\S+) = (.*))").find(text)) {
    const std::string flag = (*parts)[1];
    const std::string value = (*parts)[2];
    return fmt::format("{}: '{}' is not a {} number", flag, excerpt(value), to_number(value) ? "whole" : "plain");
  }
  if (const auto parts = Pattern(R"(\A(\S+): .*required.* missing)").find(text)) return (*parts)[1] + " needs a value";
  const CLI::Option* missing =
      text.ends_with(" is required") ? command.get_option_no_throw(text.substr(0, text.find(' '))) : nullptr;
  return missing != nullptr ? fmt::format("{} ({})", text, missing->get_description()) : text;
}

int run_command(Strings words) {
  if (!words.empty() && words.front() == "__complete") return complete({words.begin() + 1, words.end()}) ? 1 : 0;
  constexpr std::array kCleanupJobs{&kEndChild, &kRestartHostedModel, &kRemoveContainers};
  if (const auto status = run_if_watchdog(words, kCleanupJobs)) return *status;
  if (!words.empty() && (words.front() == "help" || words.front() == "-h" || words.front() == "--help")) {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.size() > 1 && words.front().starts_with('-'))
    refuse("flags go after the command, as in `tokdyno list --json`");
  CLI::App app;
  const Action action = define_commands(app, words.empty() ? "" : words.front());
  try {
    app.parse(Strings(words.rbegin(), words.rend()));  // CLI11 takes them from the end
  } catch (const CLI::Success& request) {
    if (!action) refuse_extras(app);
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse_extras(app);  // a mistyped flag is the likelier cause
    const auto [command, name] = reached(app);
    const std::string text = plain_words(error, *command);
    refuse("{}{} See `{} --help`.", text, text.ends_with('?') ? "" : ".", name);
  }
  refuse_extras(app);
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

int run_command_line(Strings words) {
  catch_signals();
  try {
    return run_command(std::move(words));
  } catch (const Interrupted& interruption) {
    return complain(interruption, 130);
  } catch (const BadInput& error) {
    return complain(error, 2);
  } catch (const std::bad_alloc&) {
    return complain(Failure("ran out of memory"), 1);
  } catch (const std::exception& error) {
    return complain(error, 1);
  }
}

}  // namespace tokdyno
