#include "engine/help.hpp"

#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/child.hpp"

namespace tokdyno {

Help::Help(Command program, const Strings& arguments) {
  append(program.words, arguments);
  program.stop_script.clear();
  const Output output = run_captured(program);
  if (output.status != 0 && !contains(lower(output.text), "usage")) {
    refuse("`{}` {}: {}", shell_line(program.words), describe_status(output.status), excerpt(output.text, 600));
  }
  text_ = output.text;
}

std::string_view Help::line_of(const std::string& flag) const {
  // A line that is indented more deeply than this continues a description.
  constexpr std::size_t kDeepestFlagIndent = 8;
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

std::string Help::spelling(const Strings& flags) const {
  for (const std::string& flag : flags) {
    const std::string_view line = line_of(flag);
    if (!line.empty() && !contains(line, "has been removed")) return flag;
  }
  return "";
}

}  // namespace tokdyno
