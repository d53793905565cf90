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
    std::vector<ServedModel> served;
    const json::value listing = endpoint_.ask(endpoint_.models_path());
    const json::value running = endpoint_.ask("/running");
    for (const json::value& entry : list_at(listing, "data")) {
      const std::string name(text_at(entry, "id"));
      const json::value& about = at(entry, "meta.llamaswap");
      for (const json::value& alias : list_at(about, "aliases")) model_of_alias_[plain_text(alias)] = name;
      // An alias is another name of a model, and /running knows only the model's own.
      if (text_at(about, "type") == "alias") {
        model_of_alias_[name] = text_at(about, "modelID");
        continue;
      }
      const auto runs_it = [&](const json::value& process) {
        return text_at(process, "model") == name && text_at(process, "state") != "stopped";
      };
      served.push_back({name, std::ranges::any_of(list_at(running, "running"), runs_it)});
    }
    return served;
  }

  bool knows(const ServedModel& model, const std::string& name) override {
    const auto alias = model_of_alias_.find(name);
    return model.name == (alias != model_of_alias_.end() ? alias->second : name);
  }

  void note_fingerprint(const std::string& fingerprint) override { fingerprint_ = fingerprint; }

  void describe() override {
    if (!is_loaded()) return;
    Endpoint behind = endpoint_;
    behind.url.prefix += upstream();
    upstream_ = connect_engine(behind);
    const auto served = upstream_->models();
    choose_model(*upstream_, served.size() == 1 ? "" : info.model);
    upstream_->note_fingerprint(fingerprint_);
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

  [[nodiscard]] bool swaps_models() const override { return true; }

  bool request_load(const ServedModel& model) override {
    info.model = model.name;
    return fetch(endpoint_.call(upstream() + "/health")).fault == NetFault::none && is_loaded();
  }

  bool request_unload() override {
    return endpoint_.send("/api/models/unload/" + encoded_model(), json::object()).status == 200;
  }

 private:
  [[nodiscard]] std::string encoded_model() const { return replace_all(percent_encode(info.model), "%2F", "/"); }
  [[nodiscard]] std::string upstream() const { return "/upstream/" + encoded_model(); }

  std::unique_ptr<Engine> upstream_;
  std::map<std::string, std::string> model_of_alias_;
  std::string fingerprint_;
};

}  // namespace

extern const EngineKind kLlamaSwap{"llama-swap", [](Probe& probe) { return probe.owner() == "llama-swap"; },
                                   make_engine<LlamaSwap>};

}  // namespace tokdyno
