#include "kinds/eval/meter.hpp"

#include "base/pattern.hpp"
#include "figures/text_traits.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

bool refused_as_too_long(const Request& request) {
  static const Pattern words(
      "(?i)context[ _](length|size|window)|exceed.* context|too (long|large)|max(imum|_)[a-z _]*(length|tokens)");
  return (request.http_status == 400 || request.http_status == 413 || request.http_status == 422) &&
         words.find(request.error);
}

bool holds_broken_arguments(const Message& message) {
  return std::ranges::any_of(list_at(message.more, "tool_calls"), [](const json::value& call) {
    return !try_parse_json(plain_text(at(call, "function.arguments")));
  });
}

// Engines report some of the model's own failures as errors. To retry those would give the model extra attempts.
bool wrote_a_broken_call(const Request& request, const Messages& history) {
  if (request.http_status == 400 && std::ranges::any_of(history, holds_broken_arguments)) return true;
  static const Pattern words(
      "(?i)failed to parse (input|tool call)|error parsing tool call|output does not match the expected");
  return (request.fault == Fault::server_error || request.http_status == 500) && words.find(request.error);
}

// Ollama drops the stream of an answer that repeats one token.
bool never_ended(const Request& request, const Answer& answer) {
  // This matches a text that ends in one piece, of up to 24 characters, 30 times over.
  static const Pattern repeated(R"((?s)(.{1,24}?)\1{29}\z)");
  const std::string text = answer.thinking + answer.text;
  const bool dropped = request.fault == Fault::cut || contains(request.error, "repeat limit");
  return request.fault == Fault::endless || (dropped && repeated.find(tail_of(text, 720)));
}

std::int64_t known_prompt_tokens(const Request& request) {
  return request.expected_prompt_tokens.value_or(request.least_prompt_tokens);
}

// Text that the server did not count is not free.
std::int64_t tokens_to_charge(const Request& request) {
  return request.server.completion_tokens > 0 ? *request.server.completion_tokens : std::ssize(request.chunk_ns);
}

}  // namespace

json::object openai_message(const Answer& answer) {
  json::object message{{"role", "assistant"}, {"content", answer.text}};
  if (!answer.thinking.empty()) message["reasoning_content"] = answer.thinking;
  json::array calls;
  for (const ToolCall& call : answer.calls) {
    // Mistral's template takes only ids of nine letters and digits.
    calls.push_back({{"id", call.id.empty() ? random_hex(9) : call.id},
                     {"type", "function"},
                     {"function", json::object{{"name", call.name}, {"arguments", call.arguments}}}});
  }
  if (!calls.empty()) message["tool_calls"] = std::move(calls);  // BFCL drops the text beside an empty list
  return message;
}

// How much was cached comes only with the answer, so the cap assumes the best and the ledger settles afterwards.
std::int64_t Meter::cap_for(const Request& about) const {
  const Count& exact = about.expected_prompt_tokens;
  const std::int64_t tokens = exact ? ledger_.allowance(*exact, *exact) : ledger_.most(about.least_prompt_tokens);
  return std::min(tokens, shared_.settings.max_tokens.value_or(tokens));
}

Meter::Exchange Meter::send(Ask& ask, Request about, std::int64_t cap) const {
  ask.max_tokens = cap;
  about.max_tokens = cap;
  if (cap == 0) return {std::move(about)};
  const std::int64_t prompt = about.expected_prompt_tokens.value_or(about.prompt_bytes / 2);
  const CacheBudget::Share share(shared_.cache_budget, alone ? std::nullopt : Count(prompt + cap + 16));
  HttpCall call = shared_.engine.call(ask);
  // A server is silent while it reads the prompt, and some are while the model writes a tool call.
  const double reading = static_cast<double>(prompt) / speed_at(shared_.settings.speeds.prompt, prompt);
  call.silence += from_seconds(2 * reading + (ask.tools.empty() ? 0 : seconds_left()));
  Exchange done;
  Loop loop;
  const auto recorder = std::make_shared<StreamRecorder>(
      std::move(about), shared_.engine.dialect(), 0, call.silence,
      [&](Request&& request, Answer&& answer) { done = {std::move(request), std::move(answer)}; });
  start_call(loop, std::move(call), recorder);
  loop.run();
  return done;
}

// A strict server refuses a cap that passes its context. One token then shows how long the prompt really is.
Meter::Exchange Meter::exchange(Ask& ask, Request about) {
  Exchange first = send(ask, about, cap_for(about));
  if (!refused_as_too_long(first.request)) return first;
  Exchange probe = send(ask, about, 1);
  if (!probe.request.server.prompt_tokens) return probe;
  about.expected_prompt_tokens = probe.request.server.prompt_tokens;
  Exchange second = send(ask, about, cap_for(about));
  if (refused_as_too_long(second.request)) {
    throw TaskFault(Ending::engine_fault,
                    fmt::format("the server refuses an answer of {} tokens ({}). Give its context with --context.",
                                ask.max_tokens, second.request.error));
  }
  second.request.server.cached_tokens = probe.request.server.cached_tokens;
  return second;
}

// An agent sends its whole conversation each time, so only what is new is written.
void Meter::record(const Ask& ask, const Exchange& done) {
  if (!transcribe) return;
  const auto fresh = std::ranges::mismatch(ask.messages, transcribed_, {}, &Message::content, &Message::content).in1;
  json::object entry{{"kept_messages", fresh - ask.messages.begin()},
                     {"messages", encode(Messages(fresh, ask.messages.end()))},
                     {"max_tokens", ask.max_tokens},
                     {"answer", openai_message(done.answer)},
                     {"finish_reason", done.request.finish_reason},
                     {"error", done.request.error}};
  if (transcribed_.empty()) merge(entry, ask.tools);
  transcribe(std::move(entry));
  transcribed_ = ask.messages;
}

std::optional<Answer> Meter::ask(Messages messages, json::object tools) {
  if (spent()) return std::nullopt;
  Ask ask{.messages = std::move(messages), .max_tokens = 1, .tools = std::move(tools), .extra = shared_.extra_body};
  Request about{.prompt_bytes = std::ssize(dump(ask.tools)),
                .expected_prompt_tokens = shared_.engine.count_prompt(ask)};
  for (const Message& message : ask.messages) {
    about.prompt_bytes += std::ssize(message.content);
    about.least_prompt_tokens += least_tokens(message.content);
  }
  context_full_ = context() && known_prompt_tokens(about) >= *context();
  if (context_full_) return std::nullopt;

  Exchange done = exchange(ask, std::move(about));
  record(ask, done);
  if (done.request.ok()) shared_.require_same_model(done.answer);
  const Request& request = done.request;
  context_full_ = refused_as_too_long(request) || truncated(request);
  if (context_full_) return std::nullopt;

  const bool whole = request.ok() || request.fault == Fault::empty;
  const bool broken_call = wrote_a_broken_call(request, ask.messages);
  if (!whole && !broken_call && !never_ended(request, done.answer)) throw TaskFault(request);
  // A request with a cap of 0 was never sent.
  const bool answered = whole && request.max_tokens > 0;
  if (answered && !(request.server.prompt_tokens && request.server.completion_tokens))
    throw TaskFault(Ending::engine_fault, "the server did not count the tokens, so they cannot be charged");
  if (answered && request.server.completion_tokens == 0 && request.chunk_ns.empty())
    throw TaskFault(Ending::engine_fault, "the server generated no token, not even the one that ends an answer");
  const bool broke_before_the_cap = broken_call && std::ssize(request.chunk_ns) < request.max_tokens;
  const bool ended_by_itself = answered && request.finish_reason != "length";
  steps_.push_back({.prompt_tokens = request.server.prompt_tokens.value_or(known_prompt_tokens(request)),
                    .cached_tokens = request.server.cached_tokens,
                    .output_tokens = tokens_to_charge(request),
                    .max_tokens = request.max_tokens,
                    .finished = broke_before_the_cap || ended_by_itself,
                    .total_ns = request.total_ns});
  ledger_.charge(steps_.back());
  if (broken_call) done.answer = {};
  return spent() ? std::nullopt : std::optional(std::move(done.answer));
}

}  // namespace tokdyno
