#include "measure/prompts.hpp"

#include "base/hash.hpp"
#include "embedded.hpp"
#include "formats/rows.hpp"
#include "measure/prose.hpp"
#include "os/console.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kMostPrompts = 10'000;
constexpr std::size_t kMostKinds = 16;

bool is_blank(const json::value& value) {
  return value.is_null() || (value.is_string() && trim(value.get_string()).empty());
}

// Removes the first field that has one of the names, in any case, and returns its text.
std::string take_text(json::object& fields, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto* field = std::ranges::find_if(
        fields, [&](const auto& candidate) { return lower(candidate.key()) == name && !is_blank(candidate.value()); });
    if (field == fields.end()) continue;
    if (field->value().is_structured()) refuse("'{}' must be a text or a number", name);
    std::string text = plain_text(field->value());
    fields.erase(field);
    return text;
  }
  return "";
}

Prompts from_json(std::string_view text, const std::string& source) {
  Prompts prompts;
  std::set<std::string> unused;
  for_each_json_row(text, source, [&](const json::value& item) {
    if (prompts.size() <= kMostPrompts) prompts.push_back(prompt_from(item, unused));
  });
  warn_of_unused_fields(source, unused);
  return prompts;
}

Prompts from_plain_text(std::string_view text) {
  const auto is_rule = [](std::string_view line) { return trim(line) == "---"; };
  bool ruled = false;
  std::string_view rest = text;
  while (!rest.empty()) {
    const std::string_view line = take_line(rest);
    if (is_rule(line)) ruled = true;
  }
  Prompts prompts;
  std::string pending;
  const auto flush = [&] {
    if (!trim(pending).empty()) prompts.push_back({.messages = {{"user", std::string(trim(pending))}}});
    pending.clear();
  };
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (!is_rule(line)) {
      pending += line;
      pending += '\n';
    }
    if (!ruled || is_rule(line)) flush();
    if (prompts.size() > kMostPrompts) break;
  }
  flush();
  return prompts;
}

}  // namespace

Prompt prompt_from(const json::value& item, std::set<std::string>& unused) {
  json::object rest = object_at(item, "");
  const std::string system = take_text(rest, {"system", "system_prompt"});
  const std::string question =
      item.is_string() ? plain_text(item) : take_text(rest, {"prompt", "question", "problem", "text", "content"});
  const std::string kind = take_text(rest, {"kind"});
  Prompt prompt{.kind = excerpt(kind, 40)};
  if (!system.empty()) prompt.messages.push_back({"system", system});
  for (const json::value& message : list_at(item, item.is_array() ? "" : "messages")) {
    prompt.messages.push_back(message_from(message));
    for (const auto& field : object_at(message, "")) {
      const std::string_view name = field.key();
      const bool is_sent = name == "role" || name == "content" || prompt.messages.back().more.contains(name);
      if (!is_sent && !is_blank(field.value())) unused.insert(fmt::format("{} (of a message)", name));
    }
  }
  if (at(rest, "messages").is_array()) rest.erase("messages");
  if (!question.empty()) prompt.messages.push_back({"user", question});
  for (const auto& field : rest) {
    if (!is_blank(field.value())) unused.emplace(field.key());
  }
  const std::size_t system_messages = system.empty() ? 0 : 1;
  if (prompt.messages.size() == system_messages)
    refuse(R"(expected a text, {{"prompt": "…"}} or {{"messages": […]}}, and the prompt is empty or missing)");
  if (trim(prompt.messages.back().content).empty()) refuse("the prompt is empty");
  return prompt;
}

void warn_of_unused_fields(const std::string& source, const std::set<std::string>& unused) {
  if (unused.empty()) return;
  say(fmt::format("Warning: {} has fields that tokdyno does not use, so the model will not see them: {}.", source,
                  excerpt(join(Strings(unused.begin(), unused.end()), ", "), 400)));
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

Messages numbered_prompt(std::size_t number, const Count& prompt_tokens) {
  static const Prompts prompts = standard_prompts();
  if (!prompt_tokens) return prompts[number % prompts.size()].messages;
  return {
      {"user", prose(static_cast<std::size_t>(*prompt_tokens) * 4, number + 1) + "\n\nContinue this essay at length."}};
}

}  // namespace tokdyno
