#include "base/pattern.hpp"
#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// Go's way: "2m31.3s", "304.3µs". An encoding may have mangled the µ.
std::optional<Nanos> go_duration(std::string_view text) {
  static const Pattern duration(R"(\A(?:(\d{1,4})h)?(?:(\d{1,2})m(?=\d))?(\d{1,6}(?:\.\d+)?)([^\d\s]*)s\z)");
  const auto parts = duration.find(words_of(text).empty() ? "" : words_of(text).front());
  if (!parts) return std::nullopt;
  const std::string& prefix = (*parts)[4];
  const double unit = prefix.empty() ? 1 : prefix == "m" ? 1e-3 : prefix == "n" ? 1e-9 : 1e-6;
  return from_seconds(3600 * to_number((*parts)[1]).value_or(0) + 60 * to_number((*parts)[2]).value_or(0) +
                      unit * *to_number((*parts)[3]));
}

// What `ollama run --verbose` prints after an answer.
bool read_ollama_verbose(const json::value& record, std::vector<ImportedTest>& tests) {
  const auto count = [&](const char* label) { return to_integer(split(text_at(record, label), ' ').front()); };
  const auto tokens = count("eval count");
  const auto time = go_duration(text_at(record, "eval duration"));
  if (tokens <= 0 || !time) return false;
  ImportedTest test{.name = test_name(0, *tokens, 0), .tool = "ollama run", .tokens = tokens, .samples_ns = {*time}};
  // No prompt rate: the count includes cached tokens, and the duration does not.
  merge(test.figures, {{"prompt_tokens", encode(count("prompt eval count"))}});
  for (const auto& [key, label] :
       {std::pair{"total_s", "total duration"}, {"load_s", "load duration"}, {"prompt_s", "prompt eval duration"}}) {
    if (const auto duration = go_duration(text_at(record, label))) test.figures[key] = to_seconds(*duration);
  }
  tests.push_back(std::move(test));
  return true;
}

}  // namespace

extern const ImportFormat kOllamaVerboseFormat{read_ollama_verbose};

}  // namespace tokdyno
