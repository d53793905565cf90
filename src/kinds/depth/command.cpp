#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/depth/flags.hpp"
#include "kinds/depth/kind.hpp"
#include "measure/prompts.hpp"
#include "os/files.hpp"

namespace tokdyno {

void DepthFlags::add_to(CLI::App& app) {
  app.add_option_function<std::string>(
         "--depths", [this](const std::string& list) { parse_depths(list, depth); },
         "Tokens already in the context (0,4k,16k), or max")
      ->type_name("LIST");
  app.add_option("--repeat", depth.repeat, "Repetitions of each depth test (5)")
      ->type_name("N")
      ->check(between(1, 1000));
  app.add_option("--pause", depth.pause_s, "The pause before each depth test (3)")
      ->type_name("SECONDS")
      ->check(between(0, 3600));
}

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
    std::vector<Measurement> ladders;
    const auto by_llama_bench = [&](const Target& target) { return measure_bench_ladder(guard, target, depth); };
    const auto by_server = [&](const Target& target) { return measure_served_ladder(guard, target, depth); };
    if (flags->via == "llama-bench") ladders.push_back({by_llama_bench});
    if (flags->via.empty()) ladders.push_back({by_llama_bench, has_llama_bench});
    if (flags->via != "llama-bench") ladders.push_back({by_server});
    return measure_each(guard, flags->target, room_for_depth(guard.options, depth), flags->json, ladders);
  };
}

}  // namespace tokdyno
