#include "cli/command.hpp"

namespace tokdyno {

Action define_depth(CLI::App& app) {
  struct Flags : MeasureFlags {
    DepthFlags ladder;
    std::string via;
    std::string text;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_with_target(app);
  flags->ladder.add_to(app);
  app.add_option("--via", flags->via, "One ladder; llama.cpp gets both by default")
      ->type_name("")
      ->check(one_of({"llama-bench", "server"}));
  app.add_option("--text", flags->text, "Your own text to fill the server's context with")->type_name("FILE");
  return [flags] {
    DepthOptions& depth = flags->ladder.depth;
    if (!flags->text.empty()) depth.text = read_utf8(flags->text, kLargestPromptFile);
    Guard guard(flags->settle());
    const Target target = guard.resolve(flags->target, room_for_depth(guard.options, depth));
    std::vector<std::function<Outcome()>> ladders;
    if (flags->via == "llama-bench" || (flags->via.empty() && has_llama_bench(target))) {
      ladders.emplace_back([&] { return measure_bench_ladder(guard, target, depth); });
    }
    if (flags->via != "llama-bench") ladders.emplace_back([&] { return measure_served_ladder(guard, target, depth); });
    return Reporter(guard, flags->json, ladders.size() > 1).report(ladders);
  };
}

}  // namespace tokdyno
