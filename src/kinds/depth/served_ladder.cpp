#include "kinds/depth/kind.hpp"
#include "kinds/depth/ladder_prompts.hpp"
#include "kinds/depth/measure.hpp"

namespace tokdyno {
namespace {

class ServedLadderRunner {
 public:
  ServedLadderRunner(Recording& recording, Conversation& talk, const DepthOptions& options, DepthSettings settings)
      : recording_(recording), talk_(talk), settings_(std::move(settings)), prompts_(talk, settings_, options.text) {}

  void run() {
    const auto tests = 2 * std::ssize(settings_.depths);
    talk_.pace.plan(tests * settings_.repeat, settings_.generated_tokens / 2,
                    settings_.depths.back() + tests / 2 * settings_.repeat * settings_.prompt_tokens,
                    tests * from_seconds(settings_.pause_s));
    for (std::int64_t round = 0; round < recording_.options().warmup.value_or(1); ++round)
      prompts_.warm_up(settings_.prompt_tokens);
    talk_.pace.announce();
    for (const std::int64_t depth : settings_.depths) {
      if (prompts_.go_to(depth) == nullptr) {
        skip_from(depth);
        return;
      }
      repeat_test(test_name(settings_.prompt_tokens, 0, depth), &LadderPrompts::time_reading);
      repeat_test(test_name(0, settings_.generated_tokens, depth), &LadderPrompts::time_writing);
    }
  }

 private:
  void repeat_test(const std::string& row, const Request& (LadderPrompts::*time_a_round)(int)) {
    talk_.pace.begin_phase(row, settings_.repeat);
    recording_.clock().wait(from_seconds(settings_.pause_s));
    for (int round = 0; round < settings_.repeat; ++round) (prompts_.*time_a_round)(round);
  }

  // The server did not say how long its context is, and has now refused a prompt.
  void skip_from(std::int64_t depth) {
    const auto first = std::ranges::find(settings_.depths, depth);
    if (first == settings_.depths.begin())
      throw Abandoned("The server refused the first depth: " + recording_.raw.requests.back().error);
    settings_.skipped_depths.insert(settings_.skipped_depths.begin(), first, settings_.depths.end());
    settings_.depths.erase(first, settings_.depths.end());
    merge(recording_.run.settings, encode(settings_).as_object());
  }

  Recording& recording_;
  Conversation& talk_;
  DepthSettings settings_;
  LadderPrompts prompts_;
};

}  // namespace

Outcome measure_served_ladder(Guard& guard, const Target& target, const DepthOptions& depth) {
  Recording recording(guard, target, kDepth);
  Engine& engine = recording.serve();
  Conversation talk(recording, engine);
  talk.prompts_are_private = depth.text.has_value();
  // Should the run end before its plan is made, it must still say which ladder it is.
  recording.run.protocol = "depth-server/1";
  recording.run.settings["via"] = "server";
  return recording.finish([&] {
    talk.wake({});
    DepthSettings settings = plan_ladder(recording.run, guard.options, depth, "server", engine.info.context);
    ServedLadderRunner(recording, talk, depth, std::move(settings)).run();
  });
}

}  // namespace tokdyno
