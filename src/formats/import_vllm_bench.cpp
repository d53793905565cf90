#include <tuple>

#include "base/pattern.hpp"
#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// A test is named after its load: "c8" for eight streams, or "r2" for two requests a second.
std::string vllm_test_name(const Figure& streams, const Figure& rate) {
  if (streams) return fmt::format("c{:g}", *streams);
  if (rate) return fmt::format("r{:g}", *rate);
  return "serve";
}

// Reads the result of `vllm bench serve`: the JSON of --save-result, or the block that it prints.
bool read_vllm_bench(const json::value& record, std::vector<ImportedTest>& tests) {
  // A figure has a key in the JSON, and a label in the printed block. No line has the label "-".
  const auto figure = [&](const char* key, const char* label = "-") {
    return at(record, key).is_number() ? number_at(record, key) : to_number(text_at(record, label));
  };
  const auto speed = figure("output_throughput", "output token throughput");
  const auto completed = figure("completed", "successful requests");
  if (!speed || !completed) return false;

  const auto streams = figure("max_concurrency", "maximum request concurrency");
  const auto rate = figure("request_rate");
  ImportedTest test{.name = vllm_test_name(streams, rate),
                    .tool = "vllm bench serve",
                    .model = std::string(text_at(record, "model_id")),
                    .tok_s = *completed > 0 ? speed : std::nullopt};
  for (const char* key : {"backend", "date", "request_rate", "burstiness", "max_concurrency", "total_input_tokens",
                          "total_output_tokens"}) {
    merge(test.settings, {{key, at(record, key)}});
  }
  const auto failed = figure("failed", "failed requests");
  test.figures = {{"ok", *completed},
                  {"requests", failed ? *completed + *failed : figure("num_prompts").value_or(*completed)}};
  for (const auto& [ours, key, label] : {std::tuple{"total_s", "duration", "benchmark duration"},
                                         {"requests_per_s", "request_throughput", "request throughput"},
                                         {"overall_tok_s", "total_token_throughput", "total token throughput"},
                                         {"peak_tok_s", "max_output_tokens_per_s", "peak output token throughput"},
                                         {"spec_decode_acceptance_length", "spec_decode_acceptance_length", "-"}}) {
    if (figure(key, label) > 0) test.figures[ours] = *figure(key, label);
  }
  // A latency is "p99_ttft_ms" in the JSON, and "p99 ttft" in the block. vLLM prints zeros where no request completed.
  static const Pattern latency(R"(\A(mean|median|std|p[\d.]+)[_ ](ttft|tpot|itl|e2el)(?:_ms)?\z)");
  for (const auto& [name, value] : record.get_object()) {
    const auto parts = latency.find(name);
    const Figure ms = value.is_string() ? to_number(plain_text(value)) : number_at(value, "");
    if (parts && ms > 0) test.figures[fmt::format("{}_{}_ms", (*parts)[1], (*parts)[2])] = *ms;
  }
  tests.push_back(std::move(test));
  return true;
}

}  // namespace

extern const ImportFormat kVllmBenchFormat{read_vllm_bench};

}  // namespace tokdyno
