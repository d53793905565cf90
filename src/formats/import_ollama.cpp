#include "base/pattern.hpp"
#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// `prefix` is what stands before the "s" of a duration.
double seconds_per_go_unit(const std::string& prefix) {
  if (prefix.empty()) return 1;
  if (prefix == "m") return 1e-3;
  if (prefix == "n") return 1e-9;
  return 1e-6;  // An encoding may have mangled the µ, so any other prefix counts as that.
}

// Reads a duration as Go prints it: "2m31.3s", "304.3µs".
std::optional<Nanos> go_duration(std::string_view text) {
  enum Group : std::size_t { kHours = 1, kMinutes, kAmount, kUnitPrefix };
  static const Pattern duration(R"(\A(?:(\d{1,4})h)?(?:(\d{1,2})m(?=\d))?(\d{1,6}(?:\.\d+)?)([^\d\s]*)s\z)");
  const auto parts = duration.find(words_of(text).empty() ? "" : words_of(text).front());
  if (!parts) return std::nullopt;
  const double hours = to_number((*parts)[kHours]).value_or(0);
  const double minutes = to_number((*parts)[kMinutes]).value_or(0);
  const double amount = *to_number((*parts)[kAmount]);
  return from_seconds(3600 * hours + 60 * minutes + seconds_per_go_unit((*parts)[kUnitPrefix]) * amount);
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
