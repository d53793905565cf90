#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/load/kind.hpp"
#include "kinds/load/measure.hpp"

namespace tokdyno {

Action define_load(CLI::App& app) {
  struct Flags : MeasureFlags {
    LoadOptions load;
    bool agent = false;
  };
  const auto flags = std::make_shared<Flags>();
  LoadOptions& load = flags->load;
  flags->add_with_target(app);
  const auto add_list = [&](const char* name, auto& list, const char* help, double least, double most) {
    return app.add_option(name, list, help)
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(between(least, most));
  };
  add_list("--concurrency", load.concurrency, "Streams at once, for each level (1,4,16)", 1, 20000);
  add_list("--rate", load.rates, "Requests a second, in an open loop", 0.001, 10000)->excludes("--concurrency");
  app.add_option("--requests", load.requests, "Requests for each level (four a stream, or 30 s of them)")
      ->type_name("N")
      ->check(between(1, 1e6));
  app.add_option("--prompt-tokens", load.prompt_tokens, "Of each prompt (256), or added by each turn (512)")
      ->type_name("N")
      ->transform(tokens_between(1, 1e6));
  app.add_option("--goal-ttft", load.goal.ttft_ms, "The longest wait for a first token that will do (2000)")
      ->type_name("MS")
      ->check(between(0.001, 1e7));
  app.add_option("--goal-tpot", load.goal.tpot_ms, "The longest time per token that will do (100)")
      ->type_name("MS")
      ->check(between(0.001, 1e7));
  app.add_flag("--agent", flags->agent, "Play a growing coding session, with the cache on")
      ->excludes("--concurrency", "--rate", "--requests");
  app.add_option("--turns", load.turns, "Turns of that session (10)")
      ->type_name("N")
      ->check(between(1, 1000))
      ->needs("--agent");
  return [flags] {
    Guard guard(flags->settle());
    const auto room_for = flags->agent ? room_for_agent : room_for_load;
    const auto measure = flags->agent ? measure_agent : measure_load;
    // A run in which only some levels failed is valid, but a script should still notice the failure.
    bool some_level_failed = false;
    const auto measure_target = [&](const Target& target) {
      Outcome outcome = measure(guard, target, flags->load);
      const Check* levels = find_check(outcome.run, "levels");
      if (outcome.run.status != Status::valid || levels == nullptr || levels->result != Verdict::warn) return outcome;
      if (flags->json || output_width() == 0) say("tokdyno: " + levels->detail);
      some_level_failed = true;
      return outcome;
    };
    const int status =
        measure_each(guard, flags->target, room_for(guard.options, flags->load), flags->json, {{measure_target}});
    return status == 0 && some_level_failed ? 1 : status;
  };
}

}  // namespace tokdyno
