#include "engine/openai.hpp"

namespace tokdyno {
namespace {

// ExLlama's server. It copies llama-server's /props, but has no switch for its prompt cache.
class TabbyApi final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  // With an admin's key, /v1/models lists every download. The loaded model answers whichever of them a request names.
  std::vector<ServedModel> models() override {
    const std::string loaded(text_at(endpoint_.ask("/v1/model"), "id"));
    if (loaded.empty()) return OpenAiEngine::models();
    return {{loaded}};
  }

  void describe() override {
    OpenAiEngine::describe();
    read_props(endpoint_.ask("/props"));
  }
};

}  // namespace

extern const EngineKind kTabbyApi{.name = "tabbyapi",
                                  .recognises = [](Probe& probe) { return probe.owner() == "tabbyAPI"; },
                                  .make = make_engine<TabbyApi>,
                                  .title = "TabbyAPI",
                                  .other_names = {"tabby"}};

}  // namespace tokdyno
