#include "cli/commands.hpp"
#include "command/flags.hpp"
#include "embedded.hpp"
#include "engine/engine_kind.hpp"
#include "kinds/eval/benchmarks/benchmark.hpp"
#include "lab/lab.hpp"
#include "os/console.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kRunsOffered = 50;

// Collects the completions of the word that is being typed, each with a description.
struct Offer {
  std::string typed;
  std::map<std::string, std::string> choices;
  bool files = false;

  void add(std::string_view choice, std::string_view about = "") {
    // A lab may come from elsewhere, and a shell puts a choice on the command line.
    if (choice.starts_with(typed) && shell_quote(choice) == choice) choices.emplace(choice, about);
  }
};

void offer_values(const CLI::Option& option, const std::string& lab, Offer& offer) {
  const auto is_one_of = [&](std::string_view names) { return contains(names, " " + option.get_name() + " "); };
  const std::string type = option.get_type_name();
  offer.files |=
      contains(type, "FILE") || type == "DIR" || type == "PATH" || is_one_of(" file model source to --benchmark ");
  for (const std::string& choice : is_one_of(" --benchmark ") ? benchmark_names() : choices_of(option))
    offer.add(choice);
  if (is_one_of(" --engine ")) {
    for (const EngineKind* kind : engine_kinds()) offer.add(kind->name);
  }
  if (is_one_of(" target config a b names --baseline ")) {
    offer.files = true;
    for (const Path& file : list_folder(Lab::locate(lab).configs_folder())) offer.add(file.stem().string(), "config");
  }
  if (is_one_of(" run names --run --regrade --speed-run ")) {
    offer.add("last");
    const Strings ids = Lab::locate(lab).ids();
    for (auto id = ids.rbegin(); id != ids.rend() && offer.choices.size() < kRunsOffered; ++id) offer.add(*id);
  }
}

}  // namespace

bool complete(Strings words) {
  const std::string typed = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  std::erase(words, "=");  // bash makes three words of --via=server
  CLI::App program;
  const Action owns_the_flags = define_commands(program, words.empty() ? "" : words.front());
  const CLI::App* command = &program;
  for (const std::string& word : words) {
    for (const CLI::App* inner : command->get_subcommands({})) {
      if (inner->get_name() == word) command = inner;
    }
  }

  Offer offer{typed};
  const CLI::Option* flag =
      !words.empty() && words.back().starts_with('-') ? command->get_option_no_throw(words.back()) : nullptr;
  const auto lab_flag = std::ranges::find(words, "--lab");
  const std::string lab = words.end() - lab_flag > 1 ? lab_flag[1] : "";
  if (flag != nullptr && flag->get_expected_max() > 0) {
    offer_values(*flag, lab, offer);
  } else {
    for (const CLI::App* inner : command->get_subcommands({})) offer.add(inner->get_name(), inner->get_description());
    for (const CLI::Option* option : command->get_options()) {
      if (typed.starts_with('-') && !option->get_positional()) offer.add(option->get_name(), option->get_description());
      if (!typed.starts_with('-') && option->get_positional()) offer_values(*option, lab, offer);
    }
  }
  for (const auto& [choice, about] : offer.choices)
    print(fmt::format("{}{}{}\n", choice, about.empty() ? "" : "\t", about));
  return offer.files;
}

Action define_completions(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  app.add_option("shell", *shell, "Load its script with: source <(tokdyno completions bash)")
      ->type_name("")
      ->required()
      ->check(one_of({"bash", "zsh", "fish"}));
  return [shell] {
    if (*shell == "bash") {
      print(embedded::tokdyno_bash);
    } else if (*shell == "zsh") {
      print(embedded::tokdyno_zsh);
    } else {
      print(embedded::tokdyno_fish);
    }
    return 0;
  };
}

}  // namespace tokdyno
