#include "measure/prompts.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "embedded.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kMostPrompts = 10'000;
constexpr std::size_t kMostKinds = 16;

std::string content_of(const json::value& content) {
  if (content.is_string()) return plain_text(content);
  std::string text;
  for (const json::value& part : list_at(content, "")) {
    if (!at(part, "text").is_string()) refuse("only text can be sent, and a message holds something else");
    text += text_at(part, "text");
  }
  return text;
}

Prompt prompt_from(const json::value& item) {
  Prompt prompt{.kind = excerpt(text_at(item, "kind"), 40)};
  for (const char* key : {"", "prompt", "text", "content"}) {
    if (prompt.messages.empty() && at(item, key).is_string())
      prompt.messages = {{"user", std::string(text_at(item, key))}};
  }
  for (const json::value& message : list_at(item, item.is_array() ? "" : "messages")) {
    if (text_at(message, "role").empty()) refuse("a message needs a \"role\" and a \"content\"");
    prompt.messages.push_back({std::string(text_at(message, "role")), content_of(at(message, "content"))});
  }
  if (prompt.messages.empty()) refuse(R"(expected a text, {{"prompt": "…"}} or {{"messages": […]}})");
  if (trim(prompt.messages.back().content).empty()) refuse("the prompt is empty");
  return prompt;
}

Prompts from_json(std::string_view text, const std::string& source) {
  Prompts prompts;
  const auto add = [&](const json::value& item, const std::string& place) {
    try {
      prompts.push_back(prompt_from(item));
    } catch (const BadInput& error) {
      refuse("{}: {}", place, error.what());
    }
  };
  if (const auto whole = try_parse_json(text)) {
    const bool is_list = whole->is_array() && at(*whole, "0.role").is_null();
    for (const json::value& item : is_list ? whole->get_array() : json::array(1, *whole)) {
      add(item, fmt::format("{}:{}", source, prompts.size() + 1));
    }
    return prompts;
  }
  if (trim(split(trim(text), '\n').front()).size() == 1) parse_json(text, source);  // one value over many lines
  std::int64_t number = 0;
  for (const auto line : split(text, '\n')) {
    ++number;
    if (!trim(line).empty()) add(parse_json(line, source, number), fmt::format("{}:{}", source, number));
  }
  return prompts;
}

Prompts from_plain_text(std::string_view text) {
  const auto lines = split(text, '\n');
  const auto is_rule = [](std::string_view line) { return trim(line) == "---"; };
  const bool ruled = std::ranges::any_of(lines, is_rule);
  Prompts prompts;
  std::string pending;
  const auto flush = [&] {
    if (!trim(pending).empty()) prompts.push_back({.messages = {{"user", std::string(trim(pending))}}});
    pending.clear();
  };
  for (const auto line : lines) {
    if (!is_rule(line)) (pending += line) += '\n';
    if (!ruled || is_rule(line)) flush();
    if (prompts.size() > kMostPrompts) break;
  }
  flush();
  return prompts;
}

}  // namespace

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
