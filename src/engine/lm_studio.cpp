#include "engine/engine_kind.hpp"
#include "engine/openai.hpp"

namespace tokdyno {
namespace {

class LmStudio final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  // LM Studio's /v1/models lists every download, loaded or not, and embedding models too.
  std::vector<ServedModel> models() override {
    std::vector<ServedModel> served;
    const json::value listing = endpoint_.ask("/api/v0/models");
    for (const json::value& entry : list_at(listing, "data")) {
      if (text_at(entry, "type") != "embeddings")
        served.push_back({std::string(text_at(entry, "id")), text_at(entry, "state") == "loaded",
                          integer_at(entry, "loaded_context_length")});
    }
    return served;
  }

  void describe() override {
    const json::value listing = endpoint_.ask("/api/v0/models");
    for (const json::value& entry : list_at(listing, "data")) {
      if (text_at(entry, "id") != info.model) continue;
      info.quantisation = if_any(text_at(entry, "quantization"));
      info.context = integer_at(entry, "loaded_context_length");
    }
  }

  [[nodiscard]] json::object body(const Ask& ask) const override {
    json::object fields = OpenAiEngine::body(ask);
    use_llama_spelling(fields);
    if (ask.thinking == Thinking::off) fields["reasoning_effort"] = "none";
    return fields;
  }

  [[nodiscard]] bool swaps_models() const override { return true; }

  bool request_load(const ServedModel& model) override {
    json::object request{{"model", model.name}};
    if (model.context) request["context_length"] = *model.context;
    std::ignore = fetch(endpoint_.call("/api/v1/models/load", dump(request)));
    info.model = model.name;
    return is_loaded();
  }

  // LM Studio answers 200 to paths that it does not know, so the status proves nothing.
  bool request_unload() override {
    const json::value reply = endpoint_.ask("/api/v1/models/unload", json::object{{"instance_id", info.model}});
    return !is_loaded() || (reply.is_object() && at(reply, "error").is_null());
  }
};

}  // namespace

extern const EngineKind kLmStudio{
    "lm-studio", [](Probe& probe) { return at(probe.get("/api/v0/models"), "data.0.state").is_string(); },
    make_engine<LmStudio>};

}  // namespace tokdyno
