#pragma once

#include "base/values.hpp"
#include "formats/json.hpp"
#include "net/client.hpp"

namespace tokdyno {

// A server's address, with the key and the patience to call it.
struct Endpoint {
  Url url;
  std::string key;
  Nanos silence = 10 * kSecond;
  // What stands between the URL and the paths of OpenAI's API. It is empty for a URL such as http://host/v3.
  std::string api = "/v1";

  [[nodiscard]] std::string models_path() const { return api + "/models"; }
  [[nodiscard]] std::string chat_path() const { return api + "/chat/completions"; }
  [[nodiscard]] HttpCall call(std::string path, std::string body = "") const;
  // Makes a call that a healthy server answers at once, and so waits for at most 20 s of silence.
  [[nodiscard]] HttpReply send(const std::string& path, const json::value& body = nullptr) const;
  // Makes the same call as send(). Returns the reply if it is JSON with status 200, and otherwise null.
  [[nodiscard]] json::value ask(const std::string& path, const json::value& body = nullptr) const;
};

// The message in an error reply of any engine or proxy.
std::string error_message(std::string_view body);
bool looks_like_html(std::string_view body);
// The sum over all labels of a Prometheus metric.
Count metric_total(std::string_view metrics, std::string_view name);

}  // namespace tokdyno
