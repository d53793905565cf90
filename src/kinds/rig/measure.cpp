#include "kinds/rig/measure.hpp"

#include "engine/llama_cpp_tools.hpp"
#include "engine/ollama_launch.hpp"
#include "kinds/depth/bench_reader.hpp"
#include "kinds/rig/kind.hpp"
#include "kinds/rig/results.hpp"
#include "measure/conversation.hpp"
#include "measure/prose.hpp"

namespace tokdyno {
namespace {

void sit_idle(Recording& recording, double seconds) {
  say(fmt::format("Reading idle power for {:g} s.", seconds));
  recording.run.settings["idle_from_ns"] = now() - recording.origin();
  recording.clock().wait(from_seconds(seconds));
  recording.run.settings["idle_to_ns"] = now() - recording.origin();
}

Outcome rig_by_llama_bench(Recording& recording, const Config& config, const RigPlan& rig) {
  LaunchPlan plan = plan_plain_llama_bench(config, rig.llama_bench, rig.test.bench_arguments());
  recording.host(plan);
  return recording.finish([&] {
    sit_idle(recording, rig.test.idle_s);
    say("Running " + shell_line(plan.command.words));
    run_llama_bench(recording, plan.command, rig.test.prompts.size() + 1);
  });
}

Outcome rig_by_ollama(Recording& recording, const RigTest& test) {
  const std::string text = prose(8000, 0);
  const auto words = words_of(text);
  // The task keeps the answer going. Its five words and the 495 of the text make a prompt of 500 words.
  const std::string task = "Continue this essay at length.\n\n";
  const Ask ask{.messages = {{"user", task + std::string(words.front().begin(), words.at(494).end())}},
                .max_tokens = test.generate,
                .single_prompt = true};
  Conversation talk(recording, recording.serve());
  talk.thinking = Thinking::as_served;
  return recording.finish([&] {
    sit_idle(recording, test.idle_s);
    talk.wake(ask);
    talk.probe_cache(ask);
    talk.pace.plan(test.repeat, test.generate);
    talk.pace.begin_phase("A prompt of 500 words", test.repeat);
    for (int round = 0; round < test.repeat; ++round)
      talk.measure([&] { return talk.cold(ask); }, {.row = "rig", .round = round});
  });
}

}  // namespace

Outcome measure_rig(Guard& guard, const RigPlan& rig) {
  const bool by_ollama = rig.llama_bench.empty();
  Config config{.name = "rig " + rig.test.id,
                .engine = std::string(by_ollama ? kOllama.name : kLlamaCpp.name),
                .model = rig.model,
                .gpus = rig.gpus,
                .folder = fs::current_path(),
                .source = {.places = {{"", "the rig test"}}}};
  if (by_ollama) config.settings["context"] = 4096;
  if (rig.no_mmap && by_ollama) config.settings["mmap"] = false;
  if (rig.no_mmap && !by_ollama) config.settings["load_mode"] = "none";
  const Target target = config_target(std::move(config));
  Recording recording(guard, target, kRig);
  recording.run.protocol = by_ollama ? kRigByOllama : "rig/1";
  recording.run.settings["test"] = encode(rig.test);
  return by_ollama ? rig_by_ollama(recording, rig.test) : rig_by_llama_bench(recording, *target.config, rig);
}

}  // namespace tokdyno
