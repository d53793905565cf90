#pragma once

#include "base/time.hpp"
#include "base/values.hpp"
#include "formats/json.hpp"

namespace tokdyno {

// The flags that all measuring commands share.
struct Options {
  std::string lab;
  std::string model;
  std::string engine;
  std::string key;
  Count max_tokens;
  Count warmup;
  Nanos timeout = 300 * kSecond;
  json::object extra_body;
};

}  // namespace tokdyno
