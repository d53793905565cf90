#include <fmt/ranges.h>

#include "engine/llama_cpp_tools.hpp"
#include "kinds/depth/bench_reader.hpp"
#include "kinds/depth/kind.hpp"
#include "kinds/depth/measure.hpp"

namespace tokdyno {

namespace {

// Adds the flags that name the ladder's tests, and returns how many tests they make.
std::size_t add_ladder_tests(const DepthSettings& settings, const BenchAbilities& abilities, Strings& words) {
  const std::string prompt = std::to_string(settings.prompt_tokens);
  const std::string generated = std::to_string(settings.generated_tokens);
  if (abilities.has_depths) {
    append(words, {"-p", prompt, "-n", generated, "-d", fmt::format("{}", fmt::join(settings.depths, ","))});
    return 2 * settings.depths.size();
  }
  // ik_llama.cpp can generate at a depth, but reads a prompt only into an empty context.
  const bool starts_empty = settings.depths.front() == 0;
  append(words, {"-p", starts_empty ? prompt : "0", "-n", starts_empty ? generated : "0"});
  for (const std::int64_t depth : settings.depths) {
    if (depth == 0) continue;
    if (!abilities.generates_after_a_prompt)
      refuse("this llama-bench is too old to measure at a depth. Upgrade it, or use --via server.");
    append(words, {"-gp", fmt::format("{},{}", depth, generated)});
  }
  return settings.depths.size() + (starts_empty ? 1 : 0);
}

}  // namespace

Outcome measure_bench_ladder(Guard& guard, const Target& target, const DepthOptions& depth) {
  if (!has_llama_bench(target))
    refuse("llama-bench needs a llama.cpp config or a model file. Use --via server for this target.");
  const json::value config = target.config->settings;
  Recording recording(guard, target, kDepth);
  LaunchPlan plan = plan_llama_bench(*target.config);
  const BenchAbilities abilities = abilities_of_llama_bench(plan.command);
  DepthOptions possible = depth;
  possible.pause_s = abilities.has_pauses ? std::ceil(depth.pause_s) : 0;
  Options no_requests = guard.options;
  no_requests.extra_body = {};
  const std::int64_t shares = flag_at(config, "kv_unified") == true ? 1 : *integer_at(config, "slots");
  const DepthSettings settings =
      plan_ladder(recording.run, no_requests, possible, "llama-bench", *integer_at(config, "context") / shares);

  Strings& words = plan.command.words;
  const std::size_t tests = add_ladder_tests(settings, abilities, words);
  append(words, {"-r", std::to_string(settings.repeat)});
  if (abilities.has_pauses) append(words, {"--delay", fmt::format("{:.0f}", settings.pause_s)});
  append(words, {"-o", abilities.writes_json_lines ? "jsonl" : "json"});
  append(words, progress_flags(abilities));
  if (guard.options.warmup == 0) words.emplace_back("--no-warmup");
  // Only then does it say where the model went.
  if (!plan.listed.devices.empty()) words.emplace_back("-v");
  recording.host(plan);
  say(fmt::format("Running llama-bench for {}: {}.", target.config->name,
                  counted(static_cast<std::int64_t>(tests), "test")));
  return recording.finish([&] { run_llama_bench(recording, plan.command, tests); });
}

}  // namespace tokdyno
