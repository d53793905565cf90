#pragma once

#include <memory>

#include "base/values.hpp"

namespace tokdyno {

// A Perl-style regular expression. It keeps Boost.Regex, which unlike std::regex does not recurse on long input,
// out of every other translation unit.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  // The first match: its text, then its groups.
  [[nodiscard]] std::optional<Strings> find(std::string_view text) const;
  // `format` may hold $1 and the like.
  [[nodiscard]] std::string replace(const std::string& text, const std::string& format) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tokdyno
