#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tokdyno {

// A server's root: API paths such as /v1/models are appended to `prefix`.
struct Url {
  bool tls = false;
  std::string host;  // without brackets
  std::uint16_t port = 0;
  std::string prefix;

  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string text() const;
};

// Takes a URL as people type it: with or without scheme, host, /v1 or a trailing slash.
Url parse_url(std::string_view typed);
// The decoded values after a request's "?".
class Query {
 public:
  explicit Query(std::string_view target);
  // Returns the value of a parameter, or "" where the request lacks it.
  std::string operator[](const std::string& name) const;

 private:
  std::map<std::string, std::string> values_;
};

// Escapes a text for use as one path segment or query value.
std::string percent_encode(std::string_view text);

}  // namespace tokdyno
