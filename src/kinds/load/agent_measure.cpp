#include <cctype>

#include "kinds/load/kind.hpp"
#include "kinds/load/measure.hpp"
#include "measure/prose.hpp"
#include "measure/protocol.hpp"
#include "measure/sizer.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kTurnTokens = 512;
// The first turn holds the instructions and the task, and is this many times as long as the others.
constexpr std::int64_t kOpeningTurns = 3;

constexpr std::string_view kAgentRole =
    "You are a coding agent at work in a Python repository. The user shows you files and the output of tools. After "
    "each, say what you have learned and what you will do next, and write any code that is needed.";

// A Python module, as a tool that reads files would return it.
std::string source_file(std::size_t bytes, std::uint64_t seed) {
  std::string code;
  const std::string text = prose(bytes + 400, seed);
  for (const auto sentence : split(text, '.')) {
    Strings names;
    for (const auto word : words_of(sentence)) {
      if (word.size() > 3 && std::ranges::all_of(word, [](unsigned char byte) { return std::islower(byte) != 0; }))
        names.emplace_back(word);
    }
    if (names.size() < 4) continue;
    code += fmt::format(
        "def {0}_{1}({2}, limit={4}):\n    \"\"\"{5}.\"\"\"\n    {3} = [item for item in {2} if item.{1} < limit]\n    "
        "if not {3}:\n"
        "        raise ValueError(\"no {1} found\")\n    return sum(item.{0} for item in {3}) / len({3})\n\n\n",
        names[0], names[1], names[2], names[3], sentence.size(), trim(sentence));
  }
  return std::string(cut_at_word(code, bytes));
}

Message tool_output(std::size_t bytes, int turn) {
  return {"user", fmt::format("The tool read part_{}.py:\n\n{}\n\nReview this file in detail, and propose a patch.",
                              turn, source_file(bytes, turn))};
}

// Returns how many turns the context had room for.
int play_turns(Conversation& talk, Raw& raw, Ask ask, int turns, std::size_t turn_bytes, std::int64_t turn_tokens,
               const Count& context) {
  std::int64_t history = 0;
  for (int turn = 1; turn <= turns; ++turn) {
    const std::int64_t room_needed = history + turn_tokens * 5 / 4 + 2 * ask.max_tokens;
    if (turn > 1 && context && room_needed > *context) return turn - 1;
    ask.messages.push_back(tool_output(turn == 1 ? turn_bytes * kOpeningTurns : turn_bytes, turn));
    bool tried = false;
    const auto make_turn = [&] {
      // A second try must find only the earlier turns in the cache.
      Message& first_unseen = turn == 1 ? ask.messages.front() : ask.messages.back();
      if (tried) first_unseen.content.insert(0, unique_opening());
      tried = true;
      return ask;
    };
    // A server may drop old messages to make room. That shows as a prompt that has grown too little since the last
    // turn.
    const Request& request = talk.measure(
        make_turn, {.row = fmt::format("turn{}", turn), .least_prompt_tokens = history + turn_tokens * 3 / 4});
    if (turn > 1 && request.http_status / 100 == 4 && contains(lower(request.error), "context")) {
      raw.requests.pop_back();
      return turn - 1;
    }
    if (!request.ok() || truncated(request)) break;
    ask.messages.push_back(
        {"assistant", talk.last_answer.text.empty() ? "I will look further." : talk.last_answer.text});
    history = request.server.prompt_tokens.value_or(0);
  }
  return turns;
}

}  // namespace

Room room_for_agent(const Options& options, const LoadOptions& load) {
  const std::int64_t turn =
      load.prompt_tokens.value_or(kTurnTokens) * 5 / 4 + options.max_tokens.value_or(kLoadAnswerTokens);
  return {.context = ((load.turns + kOpeningTurns) * turn + 2047) / 1024 * 1024};
}

Outcome measure_agent(Guard& guard, const Target& target, const LoadOptions& load) {
  const std::int64_t turn_tokens = load.prompt_tokens.value_or(kTurnTokens);
  Recording recording(guard, target, kAgentSession);
  Run& run = recording.run;
  run.protocol = "agent/1";
  run.settings = {{"turns", load.turns}, {"prompt_tokens", turn_tokens}, {"sampling", encode(kDefaultSampling)}};
  if (turn_tokens != kTurnTokens) run.departures.push_back("turns of " + counted(turn_tokens, "token"));
  note_departures(run, guard.options, kLoadAnswerTokens, 1);

  Engine& engine = recording.serve();
  Conversation talk(recording, engine);
  Ask ask{.max_tokens = guard.options.max_tokens.value_or(kLoadAnswerTokens), .sampling = kDefaultSampling};
  const auto lone_turn = [&](std::size_t bytes) {
    Ask alone = ask;
    alone.messages = {tool_output(bytes, load.turns + 1)};
    return alone;
  };
  return recording.finish([&] {
    talk.wake(ask);
    const Sizer sizer(talk, lone_turn);
    const std::size_t bytes = sizer.bytes_for(turn_tokens);
    for (std::int64_t round = 0; round < guard.options.warmup.value_or(1); ++round)
      talk.send(lone_turn(bytes), {.row = std::string(kWarmUp)});
    talk.pace.plan(load.turns, ask.max_tokens);
    talk.pace.announce();
    talk.pace.begin_phase("Turns", load.turns);

    ask.messages = {{"system", unique_opening() + std::string(kAgentRole)}};
    const int played = play_turns(talk, recording.raw, ask, load.turns, bytes, turn_tokens, engine.info.context);
    if (played < load.turns) run.settings["turns_that_fit"] = played;
  });
}

}  // namespace tokdyno
