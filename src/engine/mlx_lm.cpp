#include "base/pattern.hpp"
#include "engine/openai.hpp"

namespace tokdyno {
namespace {

// The server takes this name for the model that it was started with, together with that model's adapter.
constexpr const char* kStartingModel = "default_model";

// Apple's mlx_lm.server. It loads any model that a request names, and does not say which one it holds.
class MlxLm final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  // The server lists some of the models in the Hugging Face cache, and then the folder that it was started with.
  std::vector<ServedModel> models() override {
    std::vector<ServedModel> served = OpenAiEngine::models();
    if (served.empty()) served.push_back({kStartingModel});
    if (served.back().name.starts_with('/')) starting_folder_ = served.back().name;
    for (ServedModel& model : served) model.loaded = starting_folder_.empty() || model.name == starting_folder_;
    return served;
  }

  [[nodiscard]] bool lists_every_model() const override { return false; }

  // A fingerprint such as "0.32.2-0.32.5-macOS-15.5-…" begins with the versions of mlx-lm and of MLX.
  void note_fingerprint(const std::string& fingerprint) override {
    if (const auto versions = Pattern(R"(\A\d[\w.]*-\d[\w.]*)").find(fingerprint)) info.version = versions->front();
  }

  [[nodiscard]] json::object body(const Ask& ask) const override {
    json::object fields = OpenAiEngine::body(ask);
    if (info.model == starting_folder_) fields["model"] = kStartingModel;
    // Here 0 turns the penalty off. A penalty of 1 changes nothing either, but is computed for every token.
    if (fields.contains("repetition_penalty")) fields["repetition_penalty"] = 0;
    return fields;
  }

 private:
  std::string starting_folder_;
};

// The server names itself nowhere. It is known by a bare "Not Found", and by listing models at any path below
// /v1/models.
bool is_mlx_server(Probe& probe) {
  const HttpReply& unknown_path = probe.reply("/props");
  if (unknown_path.status != 404 || unknown_path.body != "Not Found" || !probe.owner().empty()) return false;
  return text_at(probe.get("/v1/models/no/such-model"), "object") == "list";
}

}  // namespace

extern const EngineKind kMlxLm{
    .name = "mlx-lm", .recognises = is_mlx_server, .make = make_engine<MlxLm>, .other_names = {"mlx", "mlx_lm.server"}};

}  // namespace tokdyno
