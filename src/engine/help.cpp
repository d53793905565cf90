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
  for (const auto line : split(text_, '\n')) {
    if (!trim(line).starts_with('-') || line.find('-') > 8) continue;
    for (auto word : words_of(line)) {
      if (word.ends_with(',')) word.remove_suffix(1);
      if (word == flag) return line;
      if (std::islower(static_cast<unsigned char>(word.empty() ? 'a' : word[0])) != 0) break;  // the description begins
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
