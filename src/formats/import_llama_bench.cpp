#include <array>

#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// Every field of a record that is not listed here is a condition of the test.
constexpr std::array<std::string_view, 14> kNotSettings{
    "model",  "model_type", "test",   "t/s",       "n_prompt",   "n_gen",      "n_depth",
    "avg_ns", "stddev_ns",  "avg_ts", "stddev_ts", "samples_ns", "samples_ts", ""};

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

bool read_llama_bench(const json::value& record, std::vector<ImportedTest>& tests) {
  const json::object& fields = object_at(record, "");
  ImportedTest test{.tool = "llama-bench"};
  // A spreadsheet's row of totals or means has numbers and no model.
  if (fields.contains("model_type") && at(record, "model_type").is_null()) return false;
  if (fields.contains("avg_ts")) {
    const auto prompt = integer_at(record, "n_prompt");
    const auto generated = integer_at(record, "n_gen");
    constexpr std::int64_t kMostTokens = 1'000'000'000;
    // Null compares as less than any number, so a missing count is refused too.
    if (prompt < 0 || generated < 0 || std::max(*prompt, *generated) > kMostTokens || *prompt + *generated == 0)
      refuse("a result needs n_prompt and n_gen");
    test.name = test_name(*prompt, *generated, integer_at(record, "n_depth").value_or(0));
    test.model = text_at(record, "model_type");
    test.tokens = *prompt + *generated;
    set_speed(test, at(record, "avg_ts"));
    test.tok_s_sd = number_at(record, "stddev_ts");
    if (at(record, "samples_ns").is_array())
      test.samples_ns = decode<std::vector<Nanos>>(at(record, "samples_ns"), "samples_ns");
    require_consistent(test, record);
  } else if (fields.contains("t/s")) {
    test.name = tidy_test_name(text_at(record, "test"));
    test.model = text_at(record, "model");
    if (test.name.empty()) return false;
    set_speed(test, at(record, "t/s"));
  } else {
    return false;
  }
  test.settings.reserve(fields.size());
  for (const auto& [key, value] : fields) {
    if (std::ranges::count(kNotSettings, std::string_view(key)) == 0 && value.is_primitive() && !value.is_null())
      test.settings[key] = value;
  }
  tests.push_back(std::move(test));
  return true;
}

}  // namespace

extern const ImportFormat kLlamaBenchFormat{read_llama_bench};

}  // namespace tokdyno
