#pragma once

#include <set>

#include "record/config.hpp"

namespace tokdyno {

inline constexpr std::string_view kPrivateText = "<private>";

// Decides what of an outside text is published. A text stays only if it is of a kind that is known to be harmless.
// Cleaning a text a second time changes nothing.
class Redactor {
 public:
  // Notes a config's variables, so that they are published by their names, and its keys, so that they are never shown.
  void learn(const Config& config);
  // Lets the name of a model, a program or a hashed file be published wherever a command holds it.
  void allow_name(const std::string& path_or_name);

  // Returns what is published of an argument, or of the value of a variable or field. `label` is its flag or name.
  [[nodiscard]] std::string value(const std::string& text, const std::string& label) const;
  [[nodiscard]] Strings words(const Strings& command) const;
  [[nodiscard]] json::value fields(const json::value& given, const std::string& label = "") const;
  // Cuts an error's text before its first clause that is not known to be harmless.
  [[nodiscard]] std::string message(const std::string& text) const;

 private:
  // Returns a text as the config wrote it, with its variables not expanded.
  [[nodiscard]] std::string as_written(const std::string& text, const std::string& label) const;
  // Returns the published name of a text that names a model or an allowed file, and null for any other text.
  [[nodiscard]] MaybeText name_in(const std::string& text, const std::string& label) const;
  // Cleans each part of a text that holds several values, such as a mount or a shell line. Returns null for a single
  // value.
  [[nodiscard]] MaybeText in_parts(const std::string& text, const std::string& label) const;

  std::vector<WrittenText> written_;
  Environment variables_;
  std::set<std::string> names_;
};

// A model's or a file's name without its folders: "a.gguf", but "Qwen/Qwen3-8B" for a name on a hub.
std::string published_name(const std::string& path_or_name);
// A version that is not of a known form is published as its hash, so that two stay apart.
std::string published_version(const std::string& version);

}  // namespace tokdyno
