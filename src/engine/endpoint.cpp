#include "engine/endpoint.hpp"

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"

namespace tokdyno {

HttpCall Endpoint::call(std::string path, std::string body) const {
  return {.url = url, .path = std::move(path), .body = std::move(body), .key = key, .silence = silence};
}

HttpReply Endpoint::send(const std::string& path, const json::value& body) const {
  HttpCall quick = call(path, body.is_null() ? "" : dump(body));
  quick.silence = std::min(silence, 20 * kSecond);
  return fetch(std::move(quick));
}

json::value Endpoint::ask(const std::string& path, const json::value& body) const {
  const HttpReply reply = send(path, body);
  return reply.fault == NetFault::none && reply.status == 200 ? try_parse_json(reply.body).value_or(nullptr) : nullptr;
}

std::string error_message(std::string_view body) {
  if (looks_like_html(body)) {
    const auto title = Pattern("(?is)<title>(.*?)</title>").find(body.substr(0, 4096));
    return title ? fmt::format("an HTML page, \"{}\"", excerpt((*title)[1], 80)) : "an HTML page";
  }
  const json::value reply = try_parse_json(body).value_or(nullptr);
  for (const char* path : {"error.message", "error", "message", "detail"}) {
    if (!text_at(reply, path).empty()) return excerpt(text_at(reply, path), 400);
  }
  return trim(body).empty() ? "no message" : excerpt(body, 400);
}

bool looks_like_html(std::string_view body) { return trim(body).starts_with('<'); }

Count metric_total(std::string_view metrics, std::string_view name) {
  Count total;
  for (const auto line : split(metrics, '\n')) {
    if (!line.starts_with(name) || line.find_first_of(" {") != name.size()) continue;
    const auto labels_end = line.rfind('}');
    const auto cells = words_of(line.substr(labels_end == std::string_view::npos ? name.size() : labels_end + 1));
    // llama-server prints six digits, so past a million its counters are too coarse to set against ours.
    const bool rounded = !cells.empty() && name.starts_with("llamacpp:") && contains(cells[0], "e+");
    const Figure value = cells.empty() || rounded ? std::nullopt : to_number(cells[0]);
    if (value) total = total.value_or(0) + std::llround(*value);
  }
  return total;
}

}  // namespace tokdyno
