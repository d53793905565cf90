#include <fmt/ranges.h>

#include "engine/llama_cpp_launch.hpp"
#include "kinds/depth/bench_reader.hpp"
#include "kinds/depth/kind.hpp"
#include "kinds/depth/measure.hpp"

namespace tokdyno {

Outcome measure_bench_ladder(Guard& guard, const Target& target, const DepthOptions& depth) {
  if (!has_llama_bench(target))
    refuse("llama-bench needs a llama.cpp config or a model file. Use --via server for this target.");
  const json::value config = target.config->settings;
  Recording recording(guard, target, kDepth);
  DepthOptions whole_seconds = depth;
  whole_seconds.pause_s = std::ceil(depth.pause_s);
  Options no_requests = guard.options;
  no_requests.extra_body = {};
  const DepthSettings settings = plan_ladder(recording.run, no_requests, whole_seconds, "llama-bench",
                                             *integer_at(config, "context") / *integer_at(config, "slots"));

  LaunchPlan plan = plan_llama_bench(*target.config);
  append(plan.command.words,
         {"-p", std::to_string(settings.prompt_tokens), "-n", std::to_string(settings.generated_tokens), "-d",
          fmt::format("{}", fmt::join(settings.depths, ",")), "-r", std::to_string(settings.repeat), "--delay",
          fmt::format("{:.0f}", settings.pause_s), "-o", "jsonl", "--progress"});
  if (guard.options.warmup == 0) plan.command.words.emplace_back("--no-warmup");
  recording.host(plan);
  say(fmt::format("Running llama-bench for {}: {}.", target.config->name,
                  counted(2 * std::ssize(settings.depths), "test")));
  return recording.finish([&] { run_llama_bench(recording, plan.command, 2 * settings.depths.size()); });
}

}  // namespace tokdyno
