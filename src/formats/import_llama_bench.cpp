#include <array>

#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// Every other field of a record is a condition of the test.
bool is_read_from_llama_bench(std::string_view key) {
  constexpr std::array<std::string_view, 11> kKeys{"model_type", "test",       "n_prompt",  "n_gen",
                                                   "n_depth",    "avg_ns",     "stddev_ns", "avg_ts",
                                                   "stddev_ts",  "samples_ns", "samples_ts"};
  return std::ranges::contains(kKeys, key);
}

// A spreadsheet that takes the decimal point for a group mark turns 1285.316742 into 1285316742.
void require_consistent(const ImportedTest& test, const json::value& record) {
  const auto time = number_at(record, "avg_ns");
  if (time <= 0 || !test.tok_s || test.tokens <= 0) return;
  const double implied = static_cast<double>(*test.tokens) * 1e9 / *time;
  if (*test.tok_s < implied / 2 || *test.tok_s > implied * 50) {
    refuse(
        "avg_ts is {:g}, but avg_ns gives about {:g}. A spreadsheet may have changed the numbers: import the original.",
        *test.tok_s, implied);
  }
}

// Reads a result of llama-bench's JSON, JSON lines or CSV. Its Markdown is a table like any other.
bool read_llama_bench(const json::value& record, std::vector<ImportedTest>& tests) {
  const json::object& fields = object_at(record, "");
  // A spreadsheet's row of totals or means has numbers and no model.
  const bool lacks_its_model = fields.contains("model_type") && at(record, "model_type").is_null();
  if (!fields.contains("avg_ts") || lacks_its_model) return false;
  Count prompt = integer_at(record, "n_prompt");
  Count depth = integer_at(record, "n_depth");
  const Count generated = integer_at(record, "n_gen");
  constexpr std::int64_t kMostTokens = 1'000'000'000;
  // Null compares as less than any number, so a missing count is refused too.
  if (prompt < 0 || generated < 0 || std::max(*prompt, *generated) > kMostTokens || *prompt + *generated == 0)
    refuse("a result needs n_prompt and n_gen");
  // In ik_llama.cpp's test "tg64@pp512", the prompt is not timed. It is the depth.
  if (contains(text_at(record, "test"), "@pp")) depth = std::exchange(prompt, 0);

  ImportedTest test{.name = test_name(*prompt, *generated, depth.value_or(0)),
                    .tool = "llama-bench",
                    .model = std::string(text_at(record, "model_type")),
                    .tokens = *prompt + *generated};
  set_speed(test, at(record, "avg_ts"));
  test.tok_s_sd = number_at(record, "stddev_ts");
  if (at(record, "samples_ns").is_array())
    test.samples_ns = decode<std::vector<Nanos>>(at(record, "samples_ns"), "samples_ns");
  require_consistent(test, record);
  keep_other_fields(record, is_read_from_llama_bench, test);
  tests.push_back(std::move(test));
  return true;
}

}  // namespace

extern const ImportFormat kLlamaBenchFormat{read_llama_bench};

}  // namespace tokdyno
