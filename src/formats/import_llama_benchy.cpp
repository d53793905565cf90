#include <array>

#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// One of llama-benchy's further figures, under our name and under its name in each of its formats.
struct BenchyFigure {
  const char* ours;
  const char* json;
  const char* csv;
  const char* markdown;
};
constexpr std::array kBenchyFigures{
    BenchyFigure{"stream_tok_s", "tg_req_throughput", "t_s_req_mean", "t/s (req)"},
    BenchyFigure{"peak_tok_s", "peak_throughput", "peak_ts_mean", "peak t/s"},
    BenchyFigure{"peak_stream_tok_s", "peak_req_throughput", "peak_ts_req_mean", "peak t/s (req)"},
    BenchyFigure{"first_response_ms", "ttfr", "ttfr_mean", "ttfr (ms)"},
    BenchyFigure{"estimated_prompt_ms", "est_ppt", "est_ppt_mean", "est_ppt (ms)"},
    BenchyFigure{"mean_ttft_ms", "e2e_ttft", "e2e_ttft_mean", "e2e_ttft (ms)"}};

// Names an entry as llama-benchy's own tables name its generation part: "tg32 @ d4096 (c2)".
std::string benchy_entry_name(const json::value& report, const json::value& entry) {
  const std::int64_t depth = integer_at(entry, "context_size").value_or(0);
  const std::int64_t generated_tokens = integer_at(entry, "response_size").value_or(0);
  const bool fills_the_context = flag_at(entry, "is_context_prefill_phase") == true;
  std::string name = fills_the_context ? fmt::format("ctx_tg @ d{}", depth) : test_name(0, generated_tokens, depth);
  if (integer_at(report, "max_concurrency") > 1) name += fmt::format(" (c{})", plain_text(at(entry, "concurrency")));
  return name;
}

// An entry of llama-benchy's JSON becomes one test of generation, with the prompt's speed among its figures.
ImportedTest benchy_entry(const json::value& report, const json::value& entry) {
  const json::value& speed = at(entry, "tg_throughput");
  ImportedTest test{.name = benchy_entry_name(report, entry),
                    .tool = "llama-benchy",
                    .model = std::string(text_at(report, "model")),
                    .settings = {{"version", at(report, "version")},
                                 {"latency_mode", at(report, "latency_mode")},
                                 {"prompt_size", at(entry, "prompt_size")}},
                    .tok_s = number_at(speed, "mean"),
                    .tok_s_sd = number_at(speed, "std")};
  if (at(speed, "values").is_array()) test.samples_tok_s = decode<std::vector<double>>(at(speed, "values"), "values");
  merge(test.figures, {{"prompt_tok_s", encode(number_at(entry, "pp_throughput.mean"))}});
  for (const BenchyFigure& figure : kBenchyFigures)
    merge(test.figures, {{figure.ours, encode(number_at(at(entry, figure.json), "mean"))}});
  return test;
}

bool read_llama_benchy(const json::value& record, std::vector<ImportedTest>& tests) {
  if (at(record, "benchmarks.0.prompt_size").is_number()) {
    for (const json::value& entry : list_at(record, "benchmarks")) tests.push_back(benchy_entry(record, entry));
    return true;
  }
  const json::object& fields = object_at(record, "");
  const bool from_csv = fields.contains("t_s_mean");
  ImportedTest test{.name = tidy_test_name(text_at(record, from_csv ? "test_name" : "test")),
                    .tool = "llama-benchy",
                    .model = std::string(text_at(record, "model"))};
  const bool from_markdown = fields.contains("ttfr (ms)") || fields.contains("t/s (total)");
  if (test.name.empty() || (!from_csv && !from_markdown)) return false;
  if (from_csv) {
    set_speed(test, at(record, "t_s_mean"));
    test.tok_s_sd = number_at(record, "t_s_std");
  } else {
    set_speed(test, at(record, fields.contains("t/s") ? "t/s" : "t/s (total)"));
  }
  for (const BenchyFigure& figure : kBenchyFigures)
    merge(test.figures, {{figure.ours, encode(mean_in(at(record, from_csv ? figure.csv : figure.markdown)))}});
  tests.push_back(std::move(test));
  return true;
}

}  // namespace

extern const ImportFormat kLlamaBenchyFormat{read_llama_benchy};

}  // namespace tokdyno
