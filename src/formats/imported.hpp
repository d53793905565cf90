#pragma once

#include "base/time.hpp"
#include "formats/codec.hpp"

namespace tokdyno {

// One test as another tool reported it.
struct ImportedTest {
  std::string name;
  std::string tool;
  std::string model;
  json::object settings;  // the conditions that the tool gave

  std::optional<double> tok_s;
  std::optional<double> tok_s_sd;
  // Where the tool gave its samples, the rate is computed from them.
  std::optional<std::int64_t> tokens;
  std::vector<Nanos> samples_ns;
  std::vector<double> samples_tok_s;

  json::object figures;  // anything else, under our names
};
BOOST_DESCRIBE_STRUCT(ImportedTest, (),
                      (name, tool, model, settings, tok_s, tok_s_sd, tokens, samples_ns, samples_tok_s, figures))

struct Import {
  std::vector<ImportedTest> tests;  // in the file's order
  std::int64_t incomplete = 0;      // results that were cut off, and so left out
  std::int64_t unread = 0;          // rows with a speed that no format knows, which are left out too
};

// Finds the results in a text, whatever stands around them. `source` names it in errors.
Import read_results(std::string_view text, const std::string& source);

// llama-bench's notation: "pp512", "tg128 @ d4096", "pp512+tg128".
std::string test_name(std::int64_t prompt_tokens, std::int64_t generated_tokens, std::int64_t depth);

// The output of one other tool.
struct ImportFormat {
  // Adds the tests of a record that it knows, and says whether it did. A record is a JSON object, a table's row under
  // its lower-case column names, or a block of "label: value" lines. In a row, the numbers are already numbers.
  bool (*read)(const json::value& record, std::vector<ImportedTest>& tests);
};
std::span<const ImportFormat* const> import_formats();

// Sets a test's speed from a cell, which is a number, or the [mean, deviation] that "12.5 ± 0.3" was parsed into.
void set_speed(ImportedTest& test, const json::value& cell);
// Gives a name such as "tg 128" or "pp2048@d4096 (c5)" its usual spelling. Returns "" if it is no test's name.
std::string tidy_test_name(std::string_view cell);
// Whether a lower-case text holds a unit of speed.
bool mentions_a_speed(std::string_view text);
// Whether a lower-case column title is that of a speed, such as "t/s" or "tg128 (tok/s)".
bool is_a_speed_title(std::string_view title);
// Returns the test that a column's title names, such as "tg128" for "tg128 t/s", or "" if it names none.
std::string test_in_title(std::string_view title);
// The mean in a cell, which is a number or a [mean, deviation].
Figure mean_in(const json::value& cell);
// Copies the fields of a record into the test's settings, but for those that `is_read` says were read as something
// else.
void keep_other_fields(const json::value& record, bool (*is_read)(std::string_view key), ImportedTest& test);

}  // namespace tokdyno
