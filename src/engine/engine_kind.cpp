#include "engine/engine_kind.hpp"

#include <cctype>

namespace tokdyno {
namespace {

// "LM Studio" and "lm-studio" both give "lmstudio".
std::string letters_of(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalpha(c) == 0; });
  return letters;
}

}  // namespace

const HttpReply& Probe::reply(const std::string& path) {
  if (!replies_.contains(path)) replies_[path] = endpoint.send(path);
  return replies_.at(path);
}

json::value Probe::get(const std::string& path) {
  const HttpReply& answer = reply(path);
  return answer.status == 200 ? try_parse_json(answer.body).value_or(nullptr) : nullptr;
}

const EngineKind& engine_kind(std::string_view name) {
  const std::string typed = letters_of(name);
  Strings names;
  for (const EngineKind* kind : engine_kinds()) {
    if (letters_of(kind->name) == typed || std::ranges::contains(kind->other_names, typed, letters_of)) return *kind;
    names.emplace_back(kind->name);
  }
  refuse("unknown engine '{}'.{} The engines are: {}.", excerpt(name), suggestion(name, names), join(names, ", "));
}

std::string engine_title(const std::string& name) {
  for (const EngineKind* kind : engine_kinds()) {
    if (kind->name == name && !kind->title.empty()) return std::string(kind->title);
  }
  return name;
}

}  // namespace tokdyno
