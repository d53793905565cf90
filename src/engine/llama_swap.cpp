#include "engine/connect.hpp"
#include "engine/engine_kind.hpp"
#include "engine/openai.hpp"

namespace tokdyno {
namespace {

// A proxy that starts one server for each model. Requests go by /upstream/MODEL, where it neither strips fields nor
// adds text about loading. Any call there loads the model, so only requests may make one while it is not loaded.
class LlamaSwap final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  std::vector<ServedModel> models() override {
    std::vector<ServedModel> served = OpenAiEngine::models();
    const json::value running = endpoint_.ask("/running");
    for (ServedModel& model : served) {
      model.loaded = std::ranges::any_of(list_at(running, "running"), [&](const json::value& entry) {
        return text_at(entry, "model") == model.name && text_at(entry, "state") != "stopped";
      });
    }
    return served;
  }

  void describe() override {
    if (!is_loaded()) return;
    Endpoint behind = endpoint_;
    behind.url.prefix += upstream();
    upstream_ = connect_engine(behind);
    const auto served = upstream_->models();
    choose_model(*upstream_, served.size() == 1 ? "" : info.model);
    ServerInfo merged = upstream_->info;
    merged.model = info.model;
    merged.local = info.local;
    merged.refused_fields = info.refused_fields;
    merged.behind = "llama-swap";
    info = std::move(merged);
  }

  [[nodiscard]] std::string path(const Ask& ask) const override {
    return upstream() + (upstream_ ? upstream_->path(ask) : OpenAiEngine::path(ask));
  }
  [[nodiscard]] json::object body(const Ask& ask) const override {
    return upstream_ ? upstream_->body(ask) : OpenAiEngine::body(ask);
  }
  [[nodiscard]] const Dialect& dialect() const override { return upstream_ ? upstream_->dialect() : kOpenAiDialect; }

  Count count_prompt(const Ask& ask) override {
    return upstream_ && is_loaded() ? upstream_->count_prompt(ask) : std::nullopt;
  }
  std::optional<Activity> activity() override {
    if (!is_loaded()) return Activity{.resident = false};
    return upstream_ ? upstream_->activity() : std::nullopt;
  }

  bool request_unload() override {
    return endpoint_.send("/api/models/unload/" + encoded_model(), json::object()).status == 200;
  }

 private:
  [[nodiscard]] std::string encoded_model() const { return replace_all(percent_encode(info.model), "%2F", "/"); }
  [[nodiscard]] std::string upstream() const { return "/upstream/" + encoded_model(); }

  std::unique_ptr<Engine> upstream_;
};

}  // namespace

extern const EngineKind kLlamaSwap{"llama-swap", [](Probe& probe) { return probe.owner() == "llama-swap"; },
                                   make_engine<LlamaSwap>};

}  // namespace tokdyno
