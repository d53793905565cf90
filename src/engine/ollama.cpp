#include "base/pattern.hpp"
#include "engine/ollama_launch.hpp"
#include "engine/openai.hpp"

namespace tokdyno {
namespace {

Event read_ollama(const json::value& line, ServerCounts& counts) {
  const json::value& message = at(line, "message");
  const bool chat = message.is_object();
  Event event{.thinking = std::string(text_at(chat ? message : line, "thinking")),
              .answer = std::string(chat ? text_at(message, "content") : text_at(line, "response"))};
  for (const json::value& call : list_at(message, "tool_calls")) {
    event.calls.push_back({.id = std::string(text_at(call, "id")),
                           .name = std::string(text_at(call, "function.name")),
                           .arguments = dump(object_at(call, "function.arguments"))});
  }
  if (flag_at(line, "done") != true) return event;
  event.finish_reason = at(line, "done_reason").is_string() ? text_at(line, "done_reason") : "stop";
  update(counts.prompt_tokens, integer_at(line, "prompt_eval_count"));
  update(counts.cached_tokens, integer_at(line, "prompt_eval_cached_count"));
  update(counts.completion_tokens, integer_at(line, "eval_count"));
  update(counts.prompt_ns, integer_at(line, "prompt_eval_duration"));
  update(counts.decode_ns, integer_at(line, "eval_duration"));
  update(counts.load_ns, integer_at(line, "load_duration"));
  update(counts.total_ns, integer_at(line, "total_duration"));
  return event;
}

// Ollama takes a call's arguments as an object, and ties a result to its call by the tool's name.
json::array ollama_messages(const Messages& messages) {
  json::array list;
  std::map<std::string, std::string> tool_names;
  for (const Message& message : messages) {
    json::object item = encode(message).as_object();
    if (message.more.contains("reasoning_content")) item["thinking"] = at(message.more, "reasoning_content");
    json::array calls;
    for (const json::value& call : list_at(message.more, "tool_calls")) {
      tool_names[std::string(text_at(call, "id"))] = text_at(call, "function.name");
      const json::value arguments = try_parse_json(plain_text(at(call, "function.arguments"))).value_or(nullptr);
      calls.push_back(
          {{"id", text_at(call, "id")},
           {"function", json::object{{"name", at(call, "function.name")}, {"arguments", object_at(arguments, "")}}}});
    }
    if (!calls.empty()) item["tool_calls"] = std::move(calls);
    if (const std::string id(text_at(message.more, "tool_call_id")); !id.empty())
      merge(item, {{"tool_call_id", id}, {"tool_name", tool_names[id]}});
    list.push_back(std::move(item));
  }
  return list;
}

// Ollama counts the tokens of every answer. An imitator may lack the route, give no counts, or make its times up.
bool is_an_imitators_answer(const Request& request) {
  if (!request.ok()) return request.http_status == 404 || request.http_status == 405 || request.http_status == 501;
  const ServerCounts& counts = request.server;
  const Nanos least_decode_time = std::max(kMicrosecond, (request.chunk_ns.back() - request.chunk_ns.front()) / 200);
  const bool has_made_up_times = counts.completion_tokens > 1 && counts.decode_ns &&
                                 (*counts.decode_ns < least_decode_time || counts.prompt_ns == 0);
  return counts.prompt_tokens <= 0 || counts.completion_tokens <= 0 || has_made_up_times;
}

// Speaks Ollama's native API, because its /v1 drops options, resets sampling and hides errors.
class Ollama final : public Engine {
 public:
  using Engine::Engine;

  std::vector<ServedModel> models() override {
    std::vector<ServedModel> served;
    const json::value tags = endpoint_.ask("/api/tags");
    const json::value running = endpoint_.ask("/api/ps");
    for (const json::value& entry : list_at(tags, "models")) {
      const std::string name(text_at(entry, "name"));
      const json::value resident = entry_for(running, name);
      // A model that is kept for good expires centuries from now.
      const bool stays_loaded = to_integer(text_at(resident, "expires_at").substr(0, 4)) > 2200;
      served.push_back({name, !resident.is_null(), integer_at(resident, "context_length"), stays_loaded});
    }
    return served;
  }

  bool knows(const ServedModel& model, const std::string& name) override {
    return lower(model.name) == lower(name) || lower(model.name) == lower(name) + ":latest";
  }

  bool falls_back_after(const Request& first) override {
    const bool was_launched = !pinned.empty();
    if (plain_ || was_launched || !is_an_imitators_answer(first)) return false;
    // Ollama itself answers 404 for a model that it lacks.
    const bool lacks_the_model = contains(first.error, fmt::format("model '{}' not found", info.model)) ||
                                 contains(first.error, "try pulling it");
    if (lacks_the_model) return false;
    plain_.emplace(endpoint_);
    plain_->info.model = info.model;
    info = {.engine = std::string(kOpenAi.name), .local = info.local, .model = info.model};
    return true;
  }

  void describe() override {
    if (plain_) return;
    info.version = if_any(text_at(endpoint_.ask("/api/version"), "version"));
    const json::value tag = entry_for(endpoint_.ask("/api/tags"), info.model);
    info.digest = if_any(text_at(tag, "digest"));
    info.file_bytes = integer_at(tag, "size");
    info.quantisation = if_any(text_at(tag, "details.quantization_level"));
    levels_ = text_at(tag, "details.family").starts_with("gpt");
    if (at(tag, "remote_host").is_string()) info.local = false;  // a cloud model
    if (const json::value resident = entry_for(endpoint_.ask("/api/ps"), info.model); resident.is_object()) {
      info.context = integer_at(resident, "context_length");
      info.model_bytes = integer_at(resident, "size");
      info.model_gpu_bytes = integer_at(resident, "size_vram");
    }
    // /api/show gives only the sampling that the model overrides. Ollama does not report its own defaults.
    const json::value shown = endpoint_.ask("/api/show", json::object{{"model", info.model}});
    // A Modelfile names its weights in a line like "FROM /models/blobs/sha256-6a07…". The group is the blob's name.
    constexpr std::size_t kBlobGroup = 1;
    const auto weights = Pattern(R"(^FROM .*?(sha256-[0-9a-f]{64}))").find(text_at(shown, "modelfile"));
    if (weights) model_marker = (*weights)[kBlobGroup];
    if (const json::array& abilities = list_at(shown, "capabilities"); !abilities.empty())
      info.calls_tools = std::ranges::count(abilities, json::value("tools")) > 0;
    for (const auto line : split(text_at(shown, "parameters"), '\n')) {
      const auto words = words_of(line);
      if (words.size() == 2 && to_number(words[1]) && !words[0].starts_with("num_"))
        info.sampling[words[0]] = *to_number(words[1]);
    }
  }

  [[nodiscard]] std::string path(const Ask& ask) const override {
    if (plain_) return plain_->path(ask);
    return ask.single_prompt ? "/api/generate" : "/api/chat";
  }

  [[nodiscard]] json::object body(const Ask& ask) const override {
    if (plain_) return plain_->body(ask);
    json::object options{{"num_predict", ask.max_tokens}};
    if (ask.context) options["num_ctx"] = *ask.context;
    if (const auto& sampling = ask.sampling) {
      merge(options, {{"temperature", sampling->temperature},
                      {"top_p", encode(sampling->top_p)},
                      {"top_k", encode(sampling->top_k)},
                      {"seed", encode(sampling->seed)}});
      if (sampling->plain)
        merge(options, {{"min_p", 0}, {"repeat_penalty", 1}, {"presence_penalty", 0}, {"frequency_penalty", 0}});
    }
    // Unless "truncate" and "shift" are off, Ollama silently cuts a long prompt, and shifts the context of a long
    // answer.
    json::object fields{
        {"model", info.model}, {"stream", true}, {"truncate", false}, {"shift", false}, {"options", options}};
    if (ask.single_prompt) {
      fields["prompt"] = encode(ask.messages.back().content);
    } else {
      fields["messages"] = ollama_messages(ask.messages);
    }
    if (ask.tools.contains("tools")) fields["tools"] = at(ask.tools, "tools");
    if (ask.single_prompt) fields["keep_alive"] = "5m";
    if (ask.thinking == Thinking::off) fields["think"] = false;
    if (ask.thinking == Thinking::lowest) fields["think"] = "low";
    return fields;
  }

  [[nodiscard]] const Dialect& dialect() const override { return plain_ ? kOpenAiDialect : kOllamaDialect; }
  [[nodiscard]] bool has_thinking_levels() const override { return levels_; }

  std::optional<Activity> activity() override {
    if (plain_) return std::nullopt;
    const json::value running = endpoint_.ask("/api/ps");
    if (!running.is_object()) return std::nullopt;
    const json::value entry = entry_for(running, info.model);
    return Activity{.resident = entry.is_object(),
                    .resident_bytes = integer_at(entry, "size"),
                    .resident_gpu_bytes = integer_at(entry, "size_vram"),
                    .saves_slots = runs_on_llama_server()};
  }

  [[nodiscard]] bool swaps_models() const override { return !plain_; }

  bool is_for_chat(const ServedModel& model) override {
    const json::value shown = endpoint_.ask("/api/show", json::object{{"model", model.name}});
    const json::array& abilities = list_at(shown, "capabilities");
    if (abilities.empty()) return Engine::is_for_chat(model);
    return std::ranges::contains(abilities, json::value("completion")) && !at(shown, "remote_host").is_string();
  }

  bool request_load(const ServedModel& model) override {
    json::object request{{"model", model.name}, {"stream", false}};
    if (model.context) request["options"] = {{"num_ctx", *model.context}};
    if (model.stays_loaded) request["keep_alive"] = -1;
    return fetch(endpoint_.call(is_for_chat(model) ? "/api/generate" : "/api/embed", dump(request))).status == 200;
  }

  bool request_unload() override {
    if (plain_) return false;
    return endpoint_.send("/api/generate", json::object{{"model", info.model}, {"keep_alive", 0}}).status == 200;
  }

 private:
  // From version 0.30, Ollama has llama-server run its models.
  [[nodiscard]] bool runs_on_llama_server() const {
    const std::string version = info.version.value_or("");
    const auto parts = split(version, '.');
    return parts.size() > 1 && (to_integer(parts[0]) > 0 || to_integer(parts[1]) >= 30);
  }

  static json::value entry_for(const json::value& listing, const std::string& name) {
    const json::array& entries = list_at(listing, "models");
    const auto* found =
        std::ranges::find_if(entries, [&](const json::value& entry) { return text_at(entry, "name") == name; });
    return found != entries.end() ? *found : nullptr;
  }

  bool levels_ = false;
  std::optional<OpenAiEngine> plain_;  // for a server that only imitates Ollama
};

}  // namespace

const Dialect kOllamaDialect{Framing::ndjson, read_ollama};

const EngineKind kOllama{"ollama",
                         [](Probe& probe) {
                           return at(probe.get("/api/version"), "version").is_string() &&
                                  probe.get("/api/tags").is_object();
                         },
                         make_engine<Ollama>, &kOllamaLauncher};

}  // namespace tokdyno
