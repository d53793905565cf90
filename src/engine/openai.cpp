#include "engine/openai.hpp"

namespace tokdyno {

std::vector<ServedModel> OpenAiEngine::models() {
  std::vector<ServedModel> served;
  const json::value listing = endpoint_.ask(endpoint_.models_path());
  for (const json::value& entry : list_at(listing, "data")) {
    const std::string_view state = text_at(entry, "status.value");  // routers only
    served.push_back({std::string(text_at(entry, "id")), state.empty() || state == "loaded"});
  }
  return served;
}

json::value OpenAiEngine::model_entry() const {
  const json::value listing = endpoint_.ask(endpoint_.models_path());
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
  update(info.file_bytes, info.model_bytes);
}

void OpenAiEngine::read_props(const json::value& props) {
  update(info.context, integer_at(props, "default_generation_settings.n_ctx"));
  info.slots = integer_at(props, "total_slots");
  info.slots_may_share_context = props.is_object();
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

namespace {

// A server that tokdyno does not know by name.
class OtherServer final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  void describe() override {
    OpenAiEngine::describe();
    read_props(endpoint_.ask("/props"));
  }
};

}  // namespace

const EngineKind kOpenAi{.name = "openai",
                         .recognises = [](Probe& /*probe*/) { return true; },
                         .make = make_engine<OtherServer>,
                         .title = "OpenAI-compatible server"};

}  // namespace tokdyno
