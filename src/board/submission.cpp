#include "board/submission.hpp"

#include <chrono>

#include "base/pattern.hpp"
#include "calculator/gpu_specs.hpp"
#include "figures/stats.hpp"
#include "kinds/rig/board_result.hpp"
#include "record/scrub.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kMostGpus = 16;
constexpr std::size_t kDeepestResult = 16;
constexpr int kMostOpenings = 200;
constexpr double kFastestMemory = 8000;  // GB/s, for a card that we do not know
constexpr double kOverclock = 1.15;
constexpr double kShareWithoutEmbeddings = 0.85;  // of a model's bytes

// Finds the one result in a text. An agent's reply may also quote the template, in which the speed is null.
json::value find_result(std::string_view text, Strings& reasons) {
  const auto [objects, too_deep] = find_json_objects(text, kDeepestResult, kMostOpenings);
  std::vector<json::value> found;
  for (const json::value& value : objects) {
    if (!at(value, "schema").is_null() && std::ranges::count(found, value) == 0) found.push_back(value);
  }
  const auto has_speed = [](const json::value& value) { return at(value, "test.decode_tps").is_number(); };
  const auto filled = std::ranges::count_if(found, has_speed);
  if (too_deep) {
    reasons.push_back(fmt::format("the JSON is nested deeper than {}", kDeepestResult));
  } else if (filled > 1) {
    reasons.emplace_back("the text holds several different results; send one");
  } else if (found.empty()) {
    reasons.push_back(fmt::format(R"(there is no whole JSON object with "schema": "{}"{})", kResultSchema,
                                  contains(text, "“") ? "; its quotes are curly, and must be plain" : ""));
  }
  if (!reasons.empty()) return nullptr;
  return filled > 0 ? *std::ranges::find_if(found, has_speed) : found.back();
}

// Says what a field may hold, in words that follow its name.
std::string requirement_of(const ResultField& field) {
  if (field.type == ResultField::text) return "must be a text or null";
  if (field.type == ResultField::flag) return "must be true, false or null";
  return fmt::format("must be a {}number from 0 to {:.0f}, without a unit or quotes",
                     field.type == ResultField::whole ? "whole " : "", field.most);
}

// Returns the value as the board stores it. A value that the field may not hold becomes null, and adds a reason.
json::value clean_field(const json::value& value, const ResultField& field, const std::string& name, Strings& reasons) {
  if (value.is_null()) return nullptr;
  if (field.type == ResultField::text && !value.is_structured() && !value.is_bool()) {
    const std::string text = public_text(plain_text(value), 100);
    return text.empty() ? json::value() : json::string(text);
  }
  if (field.type == ResultField::flag && value.is_bool()) return value;
  const Figure number = field.type == ResultField::whole ? Figure(integer_at(value, "")) : number_at(value, "");
  if (field.most > 0 && number >= 0 && number <= field.most)
    return field.type == ResultField::whole ? encode(integer_at(value, "")) : value;
  reasons.push_back(name + " " + requirement_of(field));
  return nullptr;
}

json::object rebuild(const json::value& given, Strings& reasons) {
  json::object result;
  for (const ResultField& field : kResultFields)
    put_at(result, field.path, clean_field(at(given, field.path), field, std::string(field.path), reasons));
  json::array gpus;
  for (const json::value& item : list_at(given, "gpus")) {
    if (gpus.size() == kMostGpus) {
      reasons.push_back(fmt::format("gpus may list at most {}", kMostGpus));
      break;
    }
    json::object gpu;
    for (const ResultField& field : kResultGpuFields)
      gpu[field.path] =
          clean_field(at(item, field.path), field, fmt::format("gpus[{}].{}", gpus.size(), field.path), reasons);
    gpus.push_back(std::move(gpu));
  }
  result["gpus"] = std::move(gpus);
  return result;
}

bool is_date(std::string_view text) {
  static const Pattern form(R"(\A(\d{4})-(\d\d)-(\d\d)\z)");
  const auto parts = form.find(text);
  if (!parts) return false;
  const auto group = [&](std::size_t index) { return static_cast<unsigned>(to_integer((*parts)[index]).value()); };
  const std::chrono::year year(static_cast<int>(group(1)));
  const std::chrono::month month(group(2));
  const std::chrono::day day(group(3));
  return (year / month / day).ok();
}

// The cards that ran the test should be first in the list. Where those could not hold the model, the largest are taken.
void note_cards(Submission& run, const RigTest& test) {
  std::vector<const json::value*> gpus;
  for (const json::value& gpu : run.result["gpus"].get_array()) {
    if (at(gpu, "model").is_string()) gpus.push_back(&gpu);
  }
  const Count said = integer_at(run.result, "test.gpus_used");
  run.cards = said.value_or(gpus.size() == 1 ? 1 : 0);
  const std::size_t used = run.cards > 0 ? std::min(gpus.size(), static_cast<std::size_t>(run.cards)) : gpus.size();
  double first_memory = 0;
  for (const json::value* gpu : std::span(gpus).first(used)) first_memory += number_at(*gpu, "vram_gb").value_or(0);
  if (first_memory * kGiB < static_cast<double>(test.bytes))
    std::ranges::stable_sort(gpus, std::greater(), [](const json::value* gpu) { return number_at(*gpu, "vram_gb"); });
  double bandwidth = 0;
  for (const json::value* gpu : std::span(gpus).first(used)) {
    const GpuSpec* spec = find_gpu(text_at(*gpu, "model"), number_at(*gpu, "vram_gb"));
    const std::string slug = card_slug(text_at(*gpu, "model"), number_at(*gpu, "vram_gb"));
    bandwidth = std::max(bandwidth, spec != nullptr ? spec->bandwidth_gb_s : kFastestMemory);
    run.card = gpu == gpus.front() || run.card == slug ? slug : "";
    run.card_name = spec != nullptr ? spec->name : std::string(text_at(*gpu, "model"));
    if (run.card.empty()) run.card_name = "Mixed cards";
  }
  // Each token reads the active weights but for the embeddings. Cards that split the layers take turns, so more add
  // nothing.
  const double active_share = divide(test.active_params_b, test.params_b).value_or(test.params_b ? 1 : 0);
  const double least_bytes = kShareWithoutEmbeddings * static_cast<double>(test.bytes) * active_share;
  run.too_fast = run.decode_tok_s * least_bytes > bandwidth * 1e9 * kOverclock;
}

// Returns the first of `words` that the text holds, in any case.
std::string known_word(std::string_view text, std::initializer_list<std::string_view> words,
                       std::string_view otherwise) {
  const auto* found =
      std::ranges::find_if(words, [&](std::string_view word) { return contains(lower(text), lower(word)); });
  return std::string(found != words.end() ? *found : otherwise);
}

}  // namespace

std::string public_text(std::string_view text, std::size_t limit) {
  // The pattern matches the UTF-8 of zero-width characters, and of those that turn the direction of the text around
  // them.
  static const Pattern invisible(R"(\xE2\x80[\x8B\x8E\x8F\xAA-\xAE]|\xE2\x81[\xA0\xA6-\xA9]|\xEF\xBB\xBF)");
  const std::string visible = invisible.replace(printable(valid_utf8(text.substr(0, 4 * limit))), "");
  const std::string redacted(trim(redact_foreign(visible)));
  // The cut may fall inside a character.
  return std::string(trim(valid_utf8(redacted.substr(0, limit))));
}

Submission read_submission(std::string_view text, const RigTests& tests, const std::string& test) {
  Submission run;
  const json::value given = find_result(text, run.reasons);
  if (!run.reasons.empty()) return run;
  run.result = rebuild(given, run.reasons);
  json::object& result = run.result;
  const auto expect = [&](bool holds, std::string reason) {
    if (!holds) run.reasons.push_back(std::move(reason));
  };
  run.decode_tok_s = number_at(given, "test.decode_tps").value_or(0);
  const RigTest* taken = find_test(tests, text_at(result, "test.tier"));
  expect(text_at(given, "schema") == kResultSchema, fmt::format(R"(schema must be "{}")", kResultSchema));
  expect(run.decode_tok_s > 0, "test.decode_tps must be above 0");
  expect(std::ranges::any_of(result["gpus"].get_array(),
                             [](const json::value& gpu) { return at(gpu, "model").is_string(); }),
         "gpus must name at least one GPU, by its model");
  expect(at(result, "date").is_null() || is_date(text_at(result, "date")), "date must be YYYY-MM-DD or null");
  expect(at(result, "test.gpus_used") != 0, "test.gpus_used must be at least 1, or null");
  expect(taken != nullptr && (test.empty() || taken->id == test),
         test.empty() ? "test.tier must be the id of one of this board's tests"
                      : fmt::format(R"(test.tier must be "{}", which this link is for)", test));
  if (!run.reasons.empty() || taken == nullptr) return run;

  run.test = taken->id;
  put_at(result, "test.tier", encode(run.test));
  run.engine = known_word(text_at(result, "engine.name"), {"Ollama", "llama"}, "other");
  if (run.engine == "llama") run.engine = "llama.cpp";
  run.backend = known_word(
      at(result, "engine.backend").is_null() ? text_at(result, "gpus.0.runtime") : text_at(result, "engine.backend"),
      {"Vulkan", "CUDA", "ROCm", "Metal", "SYCL"}, "other");
  // The prompt of an Ollama test has 500 words, whatever column the rate was put in.
  if (run.engine == "Ollama") {
    put_at(result, "test.prefill_tps.4096", nullptr);
    put_at(result, "test.prefill_tps.16384", nullptr);
  }
  derive_joules(result);
  note_cards(run, *taken);
  return run;
}

}  // namespace tokdyno
