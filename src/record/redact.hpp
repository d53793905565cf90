#pragma once

#include "base/pattern.hpp"
#include "record/run.hpp"

namespace tokdyno {

// Removes what must not be published from text that came from outside tokdyno: folders, user and host names,
// addresses, keys and UUIDs.
class Redactor {
 public:
  // `secrets` go wherever they occur. `hosts` go where they stand as a word, as do the names of this machine and its
  // user.
  Redactor(Strings secrets, const Strings& hosts);

  [[nodiscard]] std::string clean(std::string text) const;
  void clean(Run& run, Raw& raw) const;

 private:
  template <class T>
  void clean_all(T& value) const;

  Strings secrets_;
  std::vector<std::pair<Pattern, std::string>> rules_;
  mutable std::map<std::string, std::string> cleaned_;
};

// For text from another machine, whose names we do not know. A path goes whole.
std::string redact_foreign(std::string text);

// Whether a variable, flag or field of this name holds a secret.
bool names_a_secret(std::string_view name);

}  // namespace tokdyno
