#include "kinds/rig/tests.hpp"

#include <fmt/ranges.h>

#include "base/pattern.hpp"
#include "embedded.hpp"
#include "formats/rows.hpp"
#include "os/files.hpp"

namespace tokdyno {

Strings RigTest::bench_arguments() const {
  return {"-ngl", "99",
          "-fa",  "1",
          "-p",   fmt::format("{}", fmt::join(prompts, ",")),
          "-n",   std::to_string(generate),
          "-r",   std::to_string(repeat),
          "-o",   "json"};
}

RigTest rig_test_from(const json::value& item) {
  const auto test = decode<RigTest>(item);
  const auto expect = [](bool holds, const char* field, const char* what) {
    if (!holds) refuse("a test's '{}' must be {}", field, what);
  };
  const auto is = [](const std::string& text, const char* form) {
    return text.size() < 200 && Pattern(fmt::format(R"(\A{}\z)", form)).find(text);
  };
  expect(is(test.id, R"(\w[\w.-]{0,15})") && lower(test.id) != "auto", "id", "up to 16 letters and digits");
  expect(is(test.model, R"(\w[\w .+-]*)"), "model", "a plain name");
  expect(is(test.quant, R"(\w[\w.-]*)"), "quant", "a name such as Q4_K_M");
  expect(is(test.repository, R"(\w[\w.-]*/\w[\w.-]*)"), "repository", "OWNER/NAME");
  expect(is(test.file, R"((\w[\w.-]*/)?\w[\w.+-]*\.gguf)"), "file", "the name of a .gguf file");
  expect(test.bytes > 0, "bytes", "the file's size");
  expect(!test.sha256 || is(*test.sha256, "[0-9a-f]{64}"), "sha256", "64 lower-case hexadecimal digits");
  expect(!test.ollama_tag || is(*test.ollama_tag, R"((\w[\w.-]*/)*\w[\w.:-]*)"), "ollama_tag",
         "a name that Ollama takes");
  expect(test.memory_gb > 0, "memory_gb", "the GPU memory that it needs");
  expect(!test.params_b ||
             (test.params_b > 0 && test.active_params_b.value_or(1e-9) > 0 && test.active_params_b <= test.params_b),
         "params_b", "at least active_params_b");
  const auto small = [](std::int64_t count) { return count > 0 && count <= 1 << 20; };
  expect(!test.prompts.empty() && test.prompts.size() <= 8 && std::ranges::all_of(test.prompts, small) &&
             small(test.generate),
         "prompts", "a list of token counts, as 'generate' is one");
  expect(test.repeat > 0 && test.repeat <= 100 && test.idle_s >= 0 && test.idle_s <= 600, "repeat",
         "from 1 to 100, and 'idle_s' at most 600");
  return test;
}

RigTests read_rig_tests(const Path& file) {
  RigTests tests;
  const auto add = [&](const json::value& item) {
    refuse_unknown_fields<RigTest>(item, "a test");
    RigTest test = rig_test_from(item);
    const auto same = std::ranges::find(tests, lower(test.id), [](const RigTest& other) { return lower(other.id); });
    if (same != tests.end()) {
      *same = std::move(test);
    } else {
      tests.push_back(std::move(test));
    }
  };
  for_each_json_row(embedded::tests_json, "tests.json", add);
  if (!file.empty()) for_each_json_row(read_utf8(file, kMiB), file, add);
  return tests;
}

const RigTest* find_test(const RigTests& tests, std::string_view id) {
  const auto found = std::ranges::find(tests, lower(trim(id)), [](const RigTest& test) { return lower(test.id); });
  return found != tests.end() ? &*found : nullptr;
}

}  // namespace tokdyno
