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
  // vLLM prints zeros for these figures where no request completed.
  for (const auto& [key, label] : {std::pair{"mean_ttft_ms", "mean ttft"},
                                   {"median_ttft_ms", "median ttft"},
                                   {"mean_tpot_ms", "mean tpot"},
                                   {"median_tpot_ms", "median tpot"},
                                   {"spec_decode_acceptance_length", "-"}}) {
    if (figure(key, label) > 0) test.figures[key] = *figure(key, label);
  }
  tests.push_back(std::move(test));
  return true;
}

}  // namespace

extern const ImportFormat kVllmBenchFormat{read_vllm_bench};

}  // namespace tokdyno
