// Reads a row of llama-batched-bench or of ik_llama.cpp's llama-sweep-bench, from a table or from JSON lines. The row
// becomes two tests, one of reading and one of generating.

#include <array>

#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// A value has one name in JSON, and another in the table.
struct BatchedField {
  const char* key;
  const char* column;
};
constexpr BatchedField kPromptTokens{"pp", "pp"};
constexpr BatchedField kGeneratedTokens{"tg", "tg"};
constexpr BatchedField kStreams{"pl", "b"};
constexpr BatchedField kCacheTokens{"n_kv", "n_kv"};
constexpr BatchedField kPromptSeconds{"t_pp", "t_pp s"};
constexpr BatchedField kPromptSpeed{"speed_pp", "s_pp t/s"};
constexpr BatchedField kGenerationSeconds{"t_tg", "t_tg s"};
constexpr BatchedField kGenerationSpeed{"speed_tg", "s_tg t/s"};
constexpr BatchedField kBothSeconds{"t", "t s"};
constexpr BatchedField kBothSpeed{"speed", "s t/s"};

bool is_read_from_batched_bench(std::string_view key) {
  constexpr std::array kFields{kPromptTokens, kGeneratedTokens,   kStreams,         kCacheTokens, kPromptSeconds,
                               kPromptSpeed,  kGenerationSeconds, kGenerationSpeed, kBothSeconds, kBothSpeed};
  const auto has_the_name = [&](const BatchedField& field) { return key == field.key || key == field.column; };
  return key == "model" || key.starts_with(kPromptSpeed.column) || key.starts_with(kGenerationSpeed.column) ||
         std::ranges::any_of(kFields, has_the_name);
}

bool read_batched_bench(const json::value& record, std::vector<ImportedTest>& tests) {
  const auto cell = [&](const BatchedField& field) -> const json::value& {
    return at(record, field.key).is_null() ? at(record, field.column) : at(record, field.key);
  };
  const Count prompt = integer_at(cell(kPromptTokens), "");
  const Count generated = integer_at(cell(kGeneratedTokens), "");
  const Count cache = integer_at(cell(kCacheTokens), "");
  const Count streams = integer_at(cell(kStreams), "");
  if (!prompt || !generated || !cache || (cell(kPromptSpeed).is_null() && cell(kGenerationSpeed).is_null()))
    return false;

  // A sweep runs both tests on top of N_KV tokens. A batch starts empty, and generates after each stream's prompt.
  const std::int64_t prompt_depth = streams ? 0 : *cache;
  const std::int64_t generation_depth = streams ? *prompt : *cache;
  const auto add = [&](const std::string& name, const BatchedField& speed, const BatchedField& seconds) {
    ImportedTest test{.name = streams > 1 ? fmt::format("{} (c{})", name, *streams) : name,
                      .tool = streams ? "llama-batched-bench" : "llama-sweep-bench",
                      .model = std::string(text_at(record, "model"))};
    set_speed(test, cell(speed));
    keep_other_fields(record, is_read_from_batched_bench, test);
    merge(test.figures, {{"total_s", encode(mean_in(cell(seconds)))},
                         {"overall_tok_s", encode(mean_in(cell(kBothSpeed)))},
                         {"overall_s", encode(mean_in(cell(kBothSeconds)))}});
    // People put a second build's speeds beside the first's, under a title such as "S_TG t/s (PR)".
    std::vector<ImportedTest> in_columns{test};
    for (const auto& [title, value] : record.get_object()) {
      if (title != speed.column && title.starts_with(speed.column)) set_speed(in_columns.emplace_back(test), value);
    }
    for (std::size_t i = 0; in_columns.size() > 1 && i < in_columns.size(); ++i) {
      in_columns[i].settings["column"] = i + 1;
      if (i > 0) in_columns[i].figures.clear();
    }
    tests.append_range(in_columns);
  };
  if (*prompt > 0) add(test_name(*prompt, 0, prompt_depth), kPromptSpeed, kPromptSeconds);
  if (*generated > 0) add(test_name(0, *generated, generation_depth), kGenerationSpeed, kGenerationSeconds);
  return *prompt > 0 || *generated > 0;
}

}  // namespace

extern const ImportFormat kBatchedBenchFormat{read_batched_bench};

}  // namespace tokdyno
