#include "engine/llama_cpp_launch.hpp"
#include "engine/openai.hpp"

namespace tokdyno {
namespace {

class LlamaCpp final : public OpenAiEngine {
 public:
  explicit LlamaCpp(Probe& probe)
      : OpenAiEngine(probe.endpoint), router_(text_at(probe.get("/props"), "role") == "router") {
    info.version = if_any(text_at(probe.get("/props"), "build_info"));
    if (router_) info.behind = "router";
    info.cache_switch = true;
  }

  bool knows(const ServedModel& model, const std::string& name) override {
    if (model.name == name) return true;
    const Path file = model.name;
    return !router_ && (file.filename() == name || file.stem() == name);
  }

  void describe() override {
    OpenAiEngine::describe();
    if (router_) model_marker = std::string("--alias") + '\0' + info.model;
    const json::value props = endpoint_.ask(about_model("/props"));
    if (const auto build = text_at(props, "build_info"); !build.empty()) info.version = build;
    read_props(props);
    // ik_llama.cpp is a fork that speaks the same API. Only it has these two fields.
    if (at(props, "model_name").is_string() && at(props, "system_prompt").is_string()) {
      info.engine = kIkLlamaCpp;
      // It reports no version. The hash of its files tells its builds apart, and that is taken only beside a version.
      info.version = info.version.value_or("unknown");
    }
    info.calls_tools = flag_at(props, "chat_template_caps.supports_tool_calls");
    for (const char* key :
         {"temperature", "top_p", "top_k", "min_p", "repeat_penalty", "presence_penalty", "frequency_penalty"}) {
      const Figure value = number_at(at(props, "default_generation_settings.params"), key);
      if (value) info.sampling[key] = std::round(*value * 1e6) / 1e6;  // they come as float32
    }
    // /props says "none" even while it drafts.
    info.speculative = flag_at(endpoint_.ask(about_model("/slots")), "0.speculative");
  }

  [[nodiscard]] json::object body(const Ask& ask) const override {
    json::object fields = OpenAiEngine::body(ask);
    use_llama_spelling(fields);
    // A server may have been started with samplers of its own.
    if (ask.sampling && ask.sampling->plain) {
      merge(fields, {{"dry_multiplier", 0},
                     {"xtc_probability", 0},
                     {"typical_p", 1},
                     {"top_n_sigma", -1},
                     {"mirostat", 0},
                     {"dynatemp_range", 0}});
    }
    fields["cache_prompt"] = ask.use_cache;
    return fields;
  }

  Count count_prompt(const Ask& ask) override {
    const json::value templated =
        endpoint_.ask(about_model("/apply-template"), parse_json(call(ask).body, "the request"));
    if (!at(templated, "prompt").is_string()) return std::nullopt;
    const json::value tokens =
        endpoint_.ask(about_model("/tokenize"),
                      json::object{{"model", info.model}, {"content", at(templated, "prompt")}, {"add_special", true}});
    return at(tokens, "tokens").is_array() ? Count(list_at(tokens, "tokens").size()) : std::nullopt;
  }

  std::optional<Activity> activity() override {
    if (router_ && !is_loaded()) return Activity{.resident = false};
    Activity seen{.generated_tokens = metric_total(metrics(about_model("/metrics")), "llamacpp:tokens_predicted_total"),
                  .resident = true,
                  .saves_slots = true};
    const json::value slots = endpoint_.ask(about_model("/slots"));
    for (const json::value& slot : list_at(slots, "")) {
      const bool is_busy = flag_at(slot, "is_processing") == true;
      add_to(seen.busy_slots, is_busy ? 1 : 0);
      seen.slot_tasks.push_back(integer_at(slot, "id_task").value_or(-1));
      // Builds differ in whether "next_token" is a list or an object.
      Count decoded = integer_at(slot, "next_token.0.n_decoded");
      if (!decoded) decoded = integer_at(slot, "next_token.n_decoded");
      seen.slot_tokens.push_back(decoded.value_or(0));
    }
    return seen;
  }

  [[nodiscard]] bool swaps_models() const override { return router_; }

  bool request_load(const ServedModel& model) override {
    return router_ && endpoint_.send("/models/load", json::object{{"model", model.name}}).status == 200;
  }

  bool request_unload() override {
    if (router_) std::ignore = endpoint_.send("/models/unload", json::object{{"model", info.model}});
    return router_;
  }

 private:
  // A router loads the model that a call names, unless the query forbids it.
  [[nodiscard]] std::string about_model(const std::string& path) const {
    return router_ ? fmt::format("{}?model={}&autoload=false", path, percent_encode(info.model)) : path;
  }

  bool router_;
};

// llama-server's /v1/models gives this as the owner of each model.
constexpr std::string_view kLlamaOwner = "llamacpp";

// Other servers copy the route /props, but do not put llama.cpp's build in it.
bool is_llama_server(Probe& probe) {
  const json::value props = probe.get("/props");
  const bool names_its_build =
      at(props, "build_info").is_string() && at(props, "default_generation_settings").is_object();
  return probe.owner() == kLlamaOwner || names_its_build;
}

const HttpReply* llama_guarded_reply(Probe& probe) {
  return probe.owner() == kLlamaOwner ? &probe.reply("/props") : nullptr;
}

bool llama_is_still_loading(const Endpoint& endpoint, const HttpReply& models) {
  return contains(models.body, fmt::format("\"{}\"", kLlamaOwner)) && endpoint.send("/health").status == 503;
}

}  // namespace

const EngineKind kLlamaCpp{
    .name = "llama.cpp",
    .recognises = is_llama_server,
    .make = [](Probe& probe) -> std::unique_ptr<Engine> { return std::make_unique<LlamaCpp>(probe); },
    .launcher = &kLlamaCppLauncher,
    .other_names = {"llama", "llama-server", std::string(kIkLlamaCpp)},
    .guarded_reply = llama_guarded_reply,
    .is_still_loading = llama_is_still_loading};

}  // namespace tokdyno
