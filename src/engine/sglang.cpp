#include "engine/engine_kind.hpp"
#include "engine/openai.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

// SGLang's /health generates a token, so nothing here calls that.
class Sglang final : public OpenAiEngine {
 public:
  using OpenAiEngine::OpenAiEngine;

  void describe() override {
    OpenAiEngine::describe();
    json::value settings = endpoint_.ask("/server_info");
    if (settings.is_null()) settings = endpoint_.ask("/get_server_info");
    info.version = if_any(text_at(settings, "version"));
    info.slots = integer_at(settings, "max_running_requests");
    info.quantisation = if_any(text_at(settings, "quantization"));
    if (settings.is_object()) info.speculative = at(settings, "speculative_algorithm").is_string();
    info.refuses_long_prompts = flag_at(settings, "allow_auto_truncate") == false;
    info.cache_switch = true;
    info.preallocates_memory = true;
  }

  [[nodiscard]] json::object body(const Ask& ask) const override {
    json::object fields = OpenAiEngine::body(ask);
    if (!ask.use_cache) fields["cache_salt"] = random_hex(32);
    if (info.speculative == true) fields["return_spec_tokens_details"] = true;
    return fields;
  }

  Count count_prompt(const Ask& ask) override { return count_by_tokenize(ask); }

  std::optional<Activity> activity() override {
    return Activity{.generated_tokens = metric_total(metrics(), "sglang:generation_tokens_total")};
  }
};

}  // namespace

extern const EngineKind kSglang{"sglang", [](Probe& probe) { return probe.owner() == "sglang"; }, make_engine<Sglang>};

}  // namespace tokdyno
