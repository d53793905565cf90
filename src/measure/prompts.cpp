#include "measure/prompts.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "embedded.hpp"
#include "formats/rows.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kMostPrompts = 10'000;
constexpr std::size_t kMostKinds = 16;

Prompts from_json(std::string_view text, const std::string& source) {
  Prompts prompts;
  for_each_json_row(text, source, [&](const json::value& item) {
    if (prompts.size() <= kMostPrompts) prompts.push_back(prompt_from(item));
  });
  return prompts;
}

Prompts from_plain_text(std::string_view text) {
  const auto is_rule = [](std::string_view line) { return trim(line) == "---"; };
  bool ruled = false;
  for (std::string_view rest = text; !rest.empty();) ruled |= is_rule(take_line(rest));
  Prompts prompts;
  std::string pending;
  const auto flush = [&] {
    if (!trim(pending).empty()) prompts.push_back({.messages = {{"user", std::string(trim(pending))}}});
    pending.clear();
  };
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (!is_rule(line)) (pending += line) += '\n';
    if (!ruled || is_rule(line)) flush();
    if (prompts.size() > kMostPrompts) break;
  }
  flush();
  return prompts;
}

}  // namespace

Prompt prompt_from(const json::value& item) {
  Prompt prompt{.kind = excerpt(text_at(item, "kind"), 40)};
  for (const char* key : {"", "prompt", "text", "content", "question"}) {
    if (prompt.messages.empty() && at(item, key).is_string())
      prompt.messages = {{"user", std::string(text_at(item, key))}};
  }
  for (const json::value& message : list_at(item, item.is_array() ? "" : "messages"))
    prompt.messages.push_back(message_from(message));
  if (prompt.messages.empty()) refuse(R"(expected a text, {{"prompt": "…"}} or {{"messages": […]}})");
  if (trim(prompt.messages.back().content).empty()) refuse("the prompt is empty");
  return prompt;
}

Prompts standard_prompts() { return from_json(embedded::chat_prompts_jsonl, "the standard prompts"); }

Prompts read_prompts(const Path& file) {
  const std::string text = read_utf8(file, kLargestPromptFile);
  const std::string_view first_line = split(trim(text).substr(0, kMiB), '\n').front();
  const bool is_json = contains(lower(file.extension().string()), "json") || first_line.starts_with("{\"") ||
                       trim(first_line) == "[" || try_parse_json(first_line).value_or(nullptr).is_structured();
  Prompts prompts = is_json ? from_json(text, file.string()) : from_plain_text(text);
  if (prompts.empty()) refuse("{} holds no prompt", file.string());
  if (prompts.size() > kMostPrompts) refuse("{} holds more than the limit of {} prompts", file.string(), kMostPrompts);
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    if (prompts[i].kind.empty())
      prompts[i].kind = prompts.size() <= kMostKinds ? fmt::format("prompt {}", i + 1) : "own prompts";
  }
  return prompts;
}

std::string prompts_hash(const Prompts& prompts) { return sha256(dump(encode(prompts))); }

}  // namespace tokdyno
