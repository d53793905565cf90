#include "engine/help.hpp"

#include <cctype>
#include <mutex>
#include <tuple>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "os/file_hash.hpp"

namespace tokdyno {

Output run_remembered(const Command& command) {
  static std::mutex mutex;
  static std::map<std::tuple<Strings, std::optional<Environment>, std::string>, Output> outputs;
  const std::lock_guard lock(mutex);
  const std::tuple key(command.words, command.variables, file_stamp(command.words.front()));
  if (!outputs.contains(key)) outputs[key] = run_captured(command);
  return outputs.at(key);
}

Help::Help(Command program, const Strings& arguments) {
  append(program.words, arguments);
  program.stop_script.clear();
  const Output output = run_remembered(program);
  if (output.status != 0 && !contains(lower(output.text), "usage")) {
    refuse("`{}` {}: {}", shell_line(program.words), describe_status(output.status), excerpt(output.text, 600));
  }
  text_ = output.text;
}

std::string_view Help::line_of(const std::string& flag) const {
  // A line that is indented more deeply than this continues a description.
  constexpr std::size_t kDeepestFlagIndent = 12;
  for (const auto line : split(text_, '\n')) {
    if (!trim(line).starts_with('-') || line.find('-') > kDeepestFlagIndent) continue;
    for (auto word : words_of(line)) {
      if (word.ends_with(',')) word.remove_suffix(1);
      if (word == flag) return line;
      const bool begins_the_description = word.empty() || std::islower(static_cast<unsigned char>(word[0])) != 0;
      if (begins_the_description) break;
    }
  }
  return {};
}

std::string_view Help::entry_of(const std::string& flag) const {
  const std::string_view line = line_of(flag);
  if (line.empty()) return {};
  const std::string_view rest = std::string_view(text_).substr(static_cast<std::size_t>(line.data() - text_.data()));
  static const Pattern entry(R"(\A[^\n]*(?:\n {13,}[^\n]*)*)");
  return rest.substr(0, entry.find(rest)->front().size());
}

Figure Help::default_of(const std::string& flag) const {
  static const Pattern stated(R"(\(default:\s+(-?\d+(?:\.\d+)?))");
  const auto found = stated.find(entry_of(flag));
  return found ? to_number((*found)[1]) : std::nullopt;
}

std::string Help::spelling(const Strings& flags) const {
  for (const std::string& flag : flags) {
    const std::string_view line = line_of(flag);
    if (!line.empty() && !contains(line, "has been removed")) return flag;
  }
  return "";
}

}  // namespace tokdyno
