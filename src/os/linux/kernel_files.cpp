#include "os/linux/kernel_files.hpp"

#include "base/text.hpp"
#include "os/system.hpp"

namespace tokdyno {

Path sysfs() { return env("TOKDYNO_SYSFS").value_or("/sys"); }

Count labelled_number(std::string_view text, std::string_view label) {
  for (auto start = text.find(label); start != std::string_view::npos; start = text.find(label, start + 1)) {
    if (start > 0 && text[start - 1] != '\n') continue;
    std::string_view rest = text.substr(start + label.size());
    const auto words = words_of(take_line(rest));
    const Count number = words.empty() ? std::nullopt : to_integer(words[0]);
    if (!number || words.size() == 1) return number;
    return *number * (words[1] == "MiB" ? kMiB : 1024);
  }
  return std::nullopt;
}

}  // namespace tokdyno
