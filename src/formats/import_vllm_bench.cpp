#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// `vllm bench serve`: the JSON of --save-result, or the block that it prints.
bool read_vllm_bench(const json::value& record, std::vector<ImportedTest>& tests) {
  const auto figure = [&](const char* key, const char* label = "-") {
    return at(record, key).is_number() ? number_at(record, key) : to_number(text_at(record, label));
  };
  const auto speed = figure("output_throughput", "output token throughput");
  const auto completed = figure("completed", "successful requests");
  if (!speed || !completed) return false;

  const auto streams = figure("max_concurrency", "maximum request concurrency");
  const auto rate = figure("request_rate");
  ImportedTest test{.name = streams ? fmt::format("c{:g}", *streams)
                            : rate  ? fmt::format("r{:g}", *rate)
                                    : "serve",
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
  // With no request completed it prints zeros.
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
