#include "engine/openai.hpp"

#include "engine/engine_kind.hpp"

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

Event read_openai(const json::value& message, ServerCounts& counts) {
  const json::value& choice = at(message, "choices.0");
  const json::value& delta = at(choice, "delta");
  Event event{.thinking = text_at(delta, "reasoning_content"),
              .answer = text_at(delta, "content"),
              .finish_reason = text_at(choice, "finish_reason")};
  if (event.thinking.empty()) event.thinking = text_at(delta, "reasoning");
  for (const json::value& call : list_at(delta, "tool_calls")) {
    const json::value& arguments = at(call, "function.arguments");
    ToolCall piece{integer_at(call, "index"), std::string(text_at(call, "id")),
                   std::string(text_at(call, "function.name")), arguments.is_null() ? "" : plain_text(arguments)};
    if (!piece.name.empty() || !piece.arguments.empty()) event.calls.push_back(std::move(piece));
  }

  const json::value& usage = at(message, "usage");
  const json::value& timings = at(message, "timings");
  if (usage.is_object()) update(counts.prompt_tokens, integer_at(usage, "prompt_tokens"));
  if (timings.is_object()) read_timings(timings, counts);
  if (usage.is_object()) {
    update(counts.completion_tokens, integer_at(usage, "completion_tokens"));
    update(counts.reasoning_tokens, integer_at(usage, "reasoning_tokens"));
    update(counts.reasoning_tokens, integer_at(usage, "completion_tokens_details.reasoning_tokens"));
    update(counts.cached_tokens, integer_at(usage, "prompt_tokens_details.cached_tokens"));
    update(counts.cached_tokens, integer_at(usage, "prompt_cache_hit_tokens"));
  }
  if (usage.is_object() || timings.is_object()) event.tokens_so_far = counts.completion_tokens;
  update(counts.accepted_drafts, integer_at(message, "sglext.spec_tokens_details.spec_num_correct_drafts"));
  return event;
}

}  // namespace

const Dialect kOpenAiDialect{Framing::sse, read_openai};

std::vector<ServedModel> OpenAiEngine::models() {
  std::vector<ServedModel> served;
  const json::value listing = endpoint_.ask("/v1/models");
  for (const json::value& entry : list_at(listing, "data")) {
    const std::string_view state = text_at(entry, "status.value");  // routers only
    served.push_back({std::string(text_at(entry, "id")), state.empty() || state == "loaded"});
  }
  return served;
}

json::value OpenAiEngine::model_entry() const {
  const json::value listing = endpoint_.ask("/v1/models");
  const json::array& entries = list_at(listing, "data");
  for (const json::value& entry : entries) {
    if (entries.size() == 1 || text_at(entry, "id") == info.model) return entry;
  }
  return nullptr;
}

void OpenAiEngine::describe() {
  const json::value entry = model_entry();
  for (const char* path : {"max_model_len", "context_length", "meta.n_ctx"})
    update(info.context, integer_at(entry, path));
  update(info.model_bytes, integer_at(entry, "meta.size"));
}

json::object OpenAiEngine::body(const Ask& ask) const {
  json::object fields{{"model", info.model},
                      {"messages", encode(ask.messages)},
                      {"max_tokens", ask.max_tokens},
                      {"stream", true},
                      {"stream_options", json::object{{"include_usage", true}}}};
  for (std::size_t i = 0; i < ask.messages.size(); ++i)
    merge(fields["messages"].get_array()[i].get_object(), ask.messages[i].more);
  for (const auto& [key, value] : ask.tools) fields[key] = value;
  if (const auto& sampling = ask.sampling) {
    fields["temperature"] = sampling->temperature;
    if (sampling->top_p) fields["top_p"] = *sampling->top_p;
    if (sampling->top_k) fields["top_k"] = *sampling->top_k;
    if (sampling->seed) fields["seed"] = *sampling->seed;
    if (sampling->plain)
      merge(fields, {{"min_p", 0}, {"presence_penalty", 0}, {"frequency_penalty", 0}, {"repetition_penalty", 1}});
  }
  // Templates differ in the name of their switch, and ignore the names they do not know.
  if (ask.thinking != Thinking::as_served)
    fields["chat_template_kwargs"] = {{"enable_thinking", false}, {"thinking", false}};
  if (ask.thinking == Thinking::lowest) {
    fields["chat_template_kwargs"].get_object()["reasoning_effort"] = "low";
    fields["reasoning_effort"] = "low";
  }
  if (ask.fixed_length) fields["ignore_eos"] = true;
  return fields;
}

void OpenAiEngine::use_llama_spelling(json::object& body) {
  if (!body.contains("repetition_penalty")) return;
  body.erase("repetition_penalty");
  body["repeat_penalty"] = 1;
}

Count OpenAiEngine::count_by_tokenize(const Ask& ask) const {
  json::object fields = parse_json(call(ask).body, "the request").as_object();
  for (const char* unwanted : {"stream", "stream_options", "max_tokens"}) fields.erase(unwanted);
  return integer_at(endpoint_.ask("/tokenize", fields), "count");
}

std::string OpenAiEngine::metrics(const std::string& path) {
  if (!has_metrics_) return "";
  HttpReply reply = endpoint_.send(path);
  has_metrics_ = reply.status == 200;
  return has_metrics_ ? std::move(reply.body) : "";
}

extern const EngineKind kOpenAi{.name = "openai",
                                .recognises = [](Probe& /*probe*/) { return true; },
                                .make = make_engine<OpenAiEngine>,
                                .title = "OpenAI-compatible server"};

}  // namespace tokdyno
