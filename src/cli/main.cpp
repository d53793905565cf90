#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "cli/command.hpp"

namespace tokdyno {
namespace {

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

int run_command(Strings words) {
  if (!words.empty() && words.front() == "__complete") return complete({words.begin() + 1, words.end()}) ? 1 : 0;
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const std::string named = words.empty() ? "" : words.front();
  CLI::App app;
  const Action action = define_commands(app, named);
  try {
    app.parse(Strings(words.rbegin(), words.rend()));  // CLI11 takes them from the end
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse("{}. See `tokdyno {} --help`.", error.what(), named);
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
    return run_command({argv + 1, argv + argc});
  } catch (const Interrupted& interruption) {
    return complain(interruption, 130);
  } catch (const BadInput& error) {
    return complain(error, 2);
  } catch (const std::exception& error) {
    return complain(error, 1);
  }
}
