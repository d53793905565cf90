#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/chat/kind.hpp"
#include "kinds/chat/measure.hpp"

namespace tokdyno {

Action define_chat(CLI::App& app) {
  struct Flags : MeasureFlags {
    ChatOptions chat;
    std::string prompts;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_with_target(app);
  app.add_flag("--quick", flags->chat.quick, "Three short answers a pass: two minutes even at 4 tok/s");
  app.add_option("--prompts", flags->prompts, "Your own prompts, as text or JSON lines")->type_name("FILE");
  app.add_option("--repeat", flags->chat.repeat, "Rounds of both passes, for a run-to-run interval")
      ->type_name("N")
      ->check(between(1, 1000));
  return [flags] {
    if (!flags->prompts.empty()) flags->chat.own_prompts = read_prompts(flags->prompts);
    Guard guard(flags->settle());
    const auto measure = [&](const Target& target) { return measure_chat(guard, target, flags->chat); };
    return measure_each(guard, flags->target, room_for_chat(guard.options, flags->chat), flags->json, {{measure}});
  };
}

}  // namespace tokdyno
