// Reads a row of llama-bench's Markdown, or of a table that a person or a script made from such results. Each of its
// speed columns is a test, which either the row's "test" cell or the column's title names:
//
//   | model | test  | t/s before | t/s after |        | model | pp512 t/s | tg128 t/s |

#include "formats/imported.hpp"

namespace tokdyno {
namespace {

bool is_read_from_a_speed_table(std::string_view key) {
  return key == "model" || key == "test" || is_a_speed_title(key) || !tidy_test_name(key).empty();
}

bool read_speed_table(const json::value& record, std::vector<ImportedTest>& tests) {
  const std::string test_of_row = tidy_test_name(text_at(record, "test"));
  const bool has_a_speed_column =
      std::ranges::any_of(object_at(record, ""), [](const auto& cell) { return is_a_speed_title(cell.key()); });
  std::vector<ImportedTest> found;
  for (const auto& [title, cell] : object_at(record, "")) {
    // Beside a speed column, one that is titled just "tg256" is a speed too.
    const bool is_a_bare_test = has_a_speed_column && !tidy_test_name(title).empty();
    if (!is_a_speed_title(title) && !is_a_bare_test) continue;
    const std::string test_of_column = test_in_title(title);
    ImportedTest test{.name = test_of_column.empty() ? test_of_row : test_of_column,
                      .tool = "llama-bench",
                      .model = std::string(text_at(record, "model"))};
    if (test.name.empty()) continue;
    set_speed(test, cell);
    keep_other_fields(record, is_read_from_a_speed_table, test);
    test.settings["column"] = found.size() + 1;
    found.push_back(std::move(test));
  }
  // The number of the speed column is kept only where it is needed to tell two tests apart.
  for (ImportedTest& test : found) {
    if (std::ranges::count(found, test.name, &ImportedTest::name) == 1) test.settings.erase("column");
  }
  const bool has_tests = !found.empty();
  std::ranges::move(found, std::back_inserter(tests));
  return has_tests;
}

}  // namespace

extern const ImportFormat kSpeedTableFormat{read_speed_table};

}  // namespace tokdyno
