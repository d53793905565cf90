#include "engine/openai.hpp"

namespace tokdyno {
namespace {

// KoboldCpp copies llama-server's /props and Ollama's routes. It has no switch for its prompt cache, and on Ollama's
// routes it reports every time as 1 ns, so only its OpenAI route is used.
class KoboldCpp final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  void describe() override {
    OpenAiEngine::describe();
    read_props(endpoint_.ask("/props"));
    info.version = if_any(text_at(endpoint_.ask("/api/extra/version"), "version"));
  }

  [[nodiscard]] json::object body(const Ask& ask) const override {
    json::object fields = OpenAiEngine::body(ask);
    if (ask.fixed_length) fields["ban_eos_token"] = true;
    return fields;
  }
};

}  // namespace

extern const EngineKind kKoboldCpp{.name = "koboldcpp",
                                   .recognises = [](Probe& probe) { return probe.owner() == "koboldcpp"; },
                                   .make = make_engine<KoboldCpp>,
                                   .title = "KoboldCpp",
                                   .other_names = {"kobold"}};

}  // namespace tokdyno
