// Reads the messages of an OpenAI-style stream, in all the forms that servers give them.

#include <array>

#include "engine/event.hpp"

namespace tokdyno {
namespace {

Count ms_as_nanos(const Figure& ms) { return ms && *ms < 1e9 ? Count(from_ms(*ms)) : std::nullopt; }

// Reads llama-server's "timings" object, which other servers copy and proxies pass on.
void read_timings(const json::value& timings, ServerCounts& counts) {
  const Count read = integer_at(timings, "prompt_n");
  const Count cached = integer_at(timings, "cache_n");
  if (!counts.prompt_tokens && read && cached) update(counts.prompt_tokens, *read + *cached);
  update(counts.cached_tokens, cached);
  // Older builds give only the tokens they read.
  if (!cached && read && counts.prompt_tokens) update(counts.cached_tokens, *counts.prompt_tokens - *read);
  update(counts.completion_tokens, integer_at(timings, "predicted_n"));
  update(counts.prompt_ns, ms_as_nanos(number_at(timings, "prompt_ms")));
  update(counts.decode_ns, ms_as_nanos(number_at(timings, "predicted_ms")));
  update(counts.accepted_drafts, integer_at(timings, "draft_n_accepted"));
}

// Adds the text of a field to `text`. The field is a string, an object that wraps one, or a list of either.
void add_text(const json::value& field, std::string& text) {
  if (field.is_string()) {
    text += field.get_string();
  } else if (field.is_array()) {
    for (const json::value& part : field.get_array()) add_text(part, text);
  } else if (field.is_object()) {
    for (const char* key : {"text", "content", "thinking", "summary"}) add_text(at(field, key), text);
  }
}

// Content is a string, or a list of parts of which some may be thinking.
void read_content(const json::value& content, Event& event) {
  if (content.is_array()) {
    for (const json::value& part : content.get_array()) read_content(part, event);
    return;
  }
  const std::string_view type = text_at(content, "type");
  const bool is_thinking = type.starts_with("think") || type.starts_with("reasoning");
  add_text(content, is_thinking ? event.thinking : event.answer);
}

void read_call(const json::value& function, const json::value& call, Event& event) {
  const json::value& arguments = at(function, "arguments");
  ToolCall piece{integer_at(call, "index"), std::string(text_at(call, "id")), std::string(text_at(function, "name")),
                 arguments.is_null() ? "" : plain_text(arguments)};
  if (!piece.name.empty() || !piece.arguments.empty()) event.calls.push_back(std::move(piece));
}

void read_delta(const json::object& delta, Event& event) {
  constexpr std::array<std::string_view, 5> kThinkingKeys{"reasoning_content", "reasoning", "reasoning_text",
                                                          "reasoning_details", "thinking"};
  for (const auto& [key, value] : delta) {
    if (key == "content" || key == "refusal") {
      read_content(value, event);
    } else if (key == "tool_calls") {
      for (const json::value& call : list_at(value, "")) read_call(at(call, "function"), call, event);
    } else if (key == "function_call") {
      read_call(value, nullptr, event);
    } else if (event.thinking.empty() && std::ranges::contains(kThinkingKeys, std::string_view(key))) {
      // Some servers send the same thinking under two of these keys, so only the first with any text counts.
      add_text(value, event.thinking);
    }
  }
}

void read_usage(const json::value& usage, const json::value& timings, ServerCounts& counts) {
  for (const char* path : {"input_tokens", "prompt_tokens"}) update(counts.prompt_tokens, integer_at(usage, path));
  if (timings.is_object()) read_timings(timings, counts);
  for (const char* path : {"output_tokens", "completion_tokens"})
    update(counts.completion_tokens, integer_at(usage, path));
  for (const char* path :
       {"reasoning_tokens", "output_tokens_details.reasoning_tokens", "completion_tokens_details.reasoning_tokens"})
    update(counts.reasoning_tokens, integer_at(usage, path));
  for (const char* path : {"cached_tokens", "input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens",
                           "prompt_cache_hit_tokens"})
    update(counts.cached_tokens, integer_at(usage, path));
}

Event read_openai(const json::value& message, ServerCounts& counts) {
  const json::value& choice = at(message, "choices.0");
  Event event{.finish_reason = text_at(choice, "finish_reason")};
  if (const json::value& delta = at(choice, "delta"); delta.is_object()) {
    read_delta(delta.get_object(), event);
  } else if (const json::value& whole = at(choice, "message"); whole.is_object()) {
    read_delta(whole.get_object(), event);
    event.is_whole_message = true;
  } else {
    event.answer = text_at(choice, "text");
  }

  const json::value* usage = &at(message, "usage");
  if (!usage->is_object()) usage = &at(choice, "usage");
  if (!usage->is_object()) usage = &at(message, "x_groq.usage");
  const json::value& timings = at(message, "timings");
  if (usage->is_object() || timings.is_object()) {
    read_usage(*usage, timings, counts);
    event.tokens_so_far = counts.completion_tokens;
  }
  update(counts.accepted_drafts, integer_at(message, "sglext.spec_tokens_details.spec_num_correct_drafts"));
  return event;
}

}  // namespace

const Dialect kOpenAiDialect{Framing::sse, read_openai};

}  // namespace tokdyno
