#include "base/pattern.hpp"

#define BOOST_REGEX_STANDALONE
#include <boost/regex.hpp>

namespace tokdyno {

struct Pattern::Compiled {
  boost::regex regex;
};

Pattern::Pattern(std::string_view expression)
    : compiled_(std::make_shared<Compiled>(Compiled{boost::regex(std::string(expression))})) {}

std::optional<Strings> Pattern::find(std::string_view text) const {
  const std::string subject(text);
  boost::smatch match;
  if (!boost::regex_search(subject, match, compiled_->regex)) return std::nullopt;
  return Strings(match.begin(), match.end());
}

std::string Pattern::replace(const std::string& text, const std::string& format) const {
  return boost::regex_replace(text, compiled_->regex, format);
}

}  // namespace tokdyno
