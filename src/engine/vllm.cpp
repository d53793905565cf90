#include "engine/openai.hpp"
#include "engine/vllm_launch.hpp"

namespace tokdyno {
namespace {

class Vllm final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  void describe() override {
    OpenAiEngine::describe();
    info.version = if_any(text_at(endpoint_.ask("/version"), "version"));
    info.cache_switch = true;
    info.refuses_long_prompts = true;
    info.preallocates_memory = true;
  }

  [[nodiscard]] json::object body(const Ask& ask) const override {
    json::object fields = OpenAiEngine::body(ask);
    // With this option, vLLM says how many tokens the first chunk holds.
    fields["stream_options"].get_object()["continuous_usage_stats"] = true;
    if (!ask.use_cache) fields["cache_salt"] = random_hex(32);
    return fields;
  }

  Count count_prompt(const Ask& ask) override { return count_by_tokenize(ask); }

  std::optional<Activity> activity() override {
    const std::string text = metrics();
    return Activity{.generated_tokens = metric_total(text, "vllm:generation_tokens_total"),
                    .accepted_drafts = metric_total(text, "vllm:spec_decode_num_accepted_tokens_total")};
  }
};

}  // namespace

extern const EngineKind kVllm{"vllm", [](Probe& probe) { return probe.owner().starts_with("vllm"); }, make_engine<Vllm>,
                              &kVllmLauncher};

}  // namespace tokdyno
