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
  Strings sweep;  // the values of --set, such as "threads=4,8"
};

// Whether a value of --model is "all", or a list such as "a,b".
inline bool names_several_models(const std::string& model) { return model == "all" || model.contains(','); }

}  // namespace tokdyno
