#include "kinds/chat/measure.hpp"

#include <bit>

#include "kinds/chat/kind.hpp"
#include "kinds/chat/results.hpp"
#include "measure/conversation.hpp"
#include "measure/protocol.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kAnswerTokens = 1024;
// Six such answers take a minute at 4 tok/s, which leaves another for the prompts.
constexpr std::int64_t kQuickAnswerTokens = 40;
constexpr Sampling kGreedy{.temperature = 0, .plain = true};

struct ChatPlan {
  Prompts prompts;
  std::int64_t max_tokens;
  std::int64_t warmup;
};

ChatPlan plan_chat(const Options& options, const ChatOptions& chat) {
  ChatPlan plan{chat.own_prompts.value_or(standard_prompts()),
                options.max_tokens.value_or(chat.quick ? kQuickAnswerTokens : kAnswerTokens),
                options.warmup.value_or(chat.quick ? 0 : 1)};
  if (chat.quick && !chat.own_prompts) {
    std::erase_if(plan.prompts, [](const Prompt& prompt) {
      return prompt.kind != "code" && prompt.kind != "maths" && prompt.kind != "explanation";
    });
  }
  if (chat.quick && plan.prompts.size() > 3) plan.prompts.resize(3);
  return plan;
}

void ask_all(Conversation& talk, const ChatPlan& plan, std::string_view row, int round, const std::string& phase) {
  talk.pace.begin_phase(phase, std::ssize(plan.prompts));
  for (const Prompt& prompt : plan.prompts) {
    const Ask ask{.messages = prompt.messages,
                  .max_tokens = plan.max_tokens,
                  .sampling = row == kGreedyPass ? kGreedy : kDefaultSampling};
    const Request about{.row = std::string(row), .label = prompt.kind, .round = round};
    if (row == kWarmUp) {
      talk.send(talk.cold(ask), about);
    } else {
      talk.measure([&] { return talk.cold(ask); }, about);
    }
  }
}

}  // namespace

Room room_for_chat(const Options& options, const ChatOptions& chat) {
  const ChatPlan plan = plan_chat(options, chat);
  std::size_t longest = 0;
  for (const Prompt& prompt : plan.prompts) longest = std::max(longest, dump(encode(prompt.messages)).size());
  constexpr std::size_t kLeastBytesPerToken = 2;
  constexpr std::size_t kTemplateTokens = 256;
  const auto needed = longest / kLeastBytesPerToken + kTemplateTokens + static_cast<std::size_t>(plan.max_tokens);
  return {.context = static_cast<std::int64_t>(std::bit_ceil(std::max<std::size_t>(needed, 4096)))};
}

Outcome measure_chat(Guard& guard, const Target& target, const ChatOptions& chat) {
  const ChatPlan plan = plan_chat(guard.options, chat);
  Recording recording(guard, target, kChat);
  Run& run = recording.run;
  run.protocol = "chat/1";
  run.settings = {{"prompts", plan.prompts.size()},
                  {"prompts_sha256", prompts_hash(plan.prompts)},
                  {"sampling", json::object{{"default", encode(kDefaultSampling)}, {"greedy", encode(kGreedy)}}}};
  if (chat.quick) run.departures.emplace_back("--quick");
  if (chat.own_prompts) run.departures.emplace_back("own prompts");
  note_departures(run, guard.options, chat.quick ? kQuickAnswerTokens : kAnswerTokens, chat.quick ? 0 : 1);

  Conversation talk(recording, recording.serve());
  talk.prompts_are_private = chat.own_prompts.has_value();
  return recording.finish([&] {
    talk.wake({.sampling = kDefaultSampling});
    talk.pace.plan(std::ssize(plan.prompts) * (plan.warmup + 2 * std::int64_t{chat.repeat}), plan.max_tokens);
    talk.pace.announce();
    if (!chat.quick && talk.pace.seconds_left() > 900) say("--quick gives a result within two minutes.");
    for (int round = 0; round < plan.warmup; ++round) ask_all(talk, plan, kWarmUp, round, "Warm-up");
    talk.probe_cache({});
    for (int round = 0; round < chat.repeat; ++round) {
      const std::string which = chat.repeat > 1 ? fmt::format(", round {} of {}", round + 1, chat.repeat) : "";
      ask_all(talk, plan, kDefaultPass, round, "Default sampling" + which);
      ask_all(talk, plan, kGreedyPass, round, "Greedy" + which);
    }
  });
}

}  // namespace tokdyno
