#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/tune/kind.hpp"
#include "kinds/tune/measure.hpp"
#include "measure/new_config.hpp"
#include "os/files.hpp"

namespace tokdyno {

Action define_tune(CLI::App& app) {
  struct Flags : MeasureFlags {
    TuneOptions tune;
    std::string goal = "decode";
    std::string out;
    bool force = false;
  };
  const auto flags = std::make_shared<Flags>();
  TuneOptions& options = flags->tune;
  app.add_option("config", flags->target, "A config, a model file or a name in the lab")->type_name("")->required();
  app.add_option("--for", flags->goal, "decode by default")
      ->type_name("")
      ->check(one_of({"decode", "prompt", "efficiency"}));
  app.add_option("--set", options.lists, "A setting and its values, in place of the usual ones")
      ->type_name("KEY=A,B")
      ->allow_extra_args(false);
  app.add_option("--context", options.context, "The context that it must have")
      ->type_name("N")
      ->transform(tokens_between(64, 1e8));
  app.add_option("--prompt-tokens", options.prompt_tokens, "Measure with prompts of about this length")
      ->type_name("N")
      ->transform(tokens_between(16, 1e6));
  app.add_option("--out", flags->out, "The new config; by default NAME-tuned.toml beside the old")->type_name("FILE");
  app.add_flag("--force", flags->force, "Replace that file");
  app.add_flag("--grid", options.grid, "Try every combination");
  app.add_flag_callback(
      "--no-confirm", [&options] { options.confirm = false; }, "Do not set the winner against the start");
  app.add_flag("--fresh", options.fresh, "Start again, and do not resume");
  flags->add_to(app);
  return [flags] {
    TuneOptions& wanted = flags->tune;
    wanted.goal = flags->goal == "efficiency" ? "tokens_per_joule" : flags->goal + "_tok_s";
    wanted.seconds = flags->take_max_time().value_or(wanted.seconds);
    Guard guard(flags->settle());
    const Path file = config_file_for(guard, flags->target);
    wanted.out = flags->out.empty() ? file.parent_path() / (file.stem().string() + "-tuned.toml") : Path(flags->out);
    const auto may_replace = [&] {
      return (flags->force || is_provisional(wanted.out)) && !fs::equivalent(wanted.out, file);
    };
    if (is_file(wanted.out) && !may_replace())
      refuse("{} exists already. Give another --out, or --force to replace it; it cannot be the starting config.",
             wanted.out.string());
    return Reporter(guard, flags->json, /*several=*/false).report({[&] { return tune(guard, file, wanted); }});
  };
}

}  // namespace tokdyno
