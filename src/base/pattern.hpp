#pragma once

#include <memory>

#include "base/values.hpp"

namespace tokdyno {

// A Perl-style regular expression. It keeps Boost.Regex, which unlike std::regex does not recurse on long input,
// out of every other translation unit.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  // Returns the text of the first match and then its groups, or null if nothing matches.
  [[nodiscard]] std::optional<Strings> find(std::string_view text) const;
  // Replaces every match with `format`, in which $1 stands for the first group.
  [[nodiscard]] std::string replace(const std::string& text, const std::string& format) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tokdyno
