#pragma once

#include <array>

#include "engine/engine_kind.hpp"

namespace tokdyno {

extern const EngineKind kOpenAi;

// Any OpenAI-compatible server, and the base of those that add to it.
class OpenAiEngine : public Engine {
 public:
  using Engine::Engine;

  std::vector<ServedModel> models() override;
  void describe() override;
  [[nodiscard]] std::string path(const Ask& /*ask*/) const override { return endpoint_.chat_path(); }
  [[nodiscard]] json::object body(const Ask& ask) const override;

 protected:
  // The chosen model's entry in /v1/models.
  [[nodiscard]] json::value model_entry() const;
  // Servers spell the repetition penalty in two ways. Some know only one, and a strict one refuses the other.
  static void use_llama_spelling(json::object& body);
  // Reads the context and the slots from /props, which began with llama-server and which other servers copy.
  void read_props(const json::value& props);
  // Counts a prompt's tokens by the /tokenize call of vLLM and SGLang.
  [[nodiscard]] Count count_by_tokenize(const Ask& ask) const;
  // Fetches the Prometheus metrics. A server that has answered without metrics is not asked again.
  std::string metrics(const std::string& path = "/metrics");

 private:
  bool has_metrics_ = true;
};

// Fields that we send by choice, and can do without if a server refuses them.
inline constexpr std::array kOptionalFields{"top_k",
                                            "min_p",
                                            "repetition_penalty",
                                            "repeat_penalty",
                                            "presence_penalty",
                                            "frequency_penalty",
                                            "chat_template_kwargs",
                                            "reasoning_effort",
                                            "ignore_eos",
                                            "seed",
                                            "stream_options"};

}  // namespace tokdyno
