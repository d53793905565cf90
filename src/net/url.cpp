#include "net/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tokdyno {
namespace {

std::uint16_t default_port(bool tls) { return tls ? 443 : 80; }

// Boost 1.81 wraps 99999 round, and reads "qwen3:4b" as port 4 and the path "b".
bool has_sound_port(const boost::urls::url_view& url) {
  const auto port = to_integer(std::string(url.port()));
  const std::string path(url.encoded_path());
  return (!url.has_port() || (port >= 1 && port <= 65535)) && (path.empty() || path.starts_with('/'));
}

}  // namespace

std::string Url::authority() const {
  const std::string name = contains(host, ":") ? "[" + host + "]" : host;
  return port == default_port(tls) ? name : fmt::format("{}:{}", name, port);
}

std::string Url::text() const { return fmt::format("{}://{}{}", tls ? "https" : "http", authority(), prefix); }

Url parse_url(std::string_view typed) {
  std::string text(trim(typed));
  if (to_integer(text)) text.insert(0, ":");
  if (text.starts_with(':') && !text.starts_with("::")) text.insert(0, "127.0.0.1");
  const bool has_scheme = contains(text, "://");
  if (!has_scheme) text.insert(0, "http://");

  const auto parsed = boost::urls::parse_uri(text);
  if (parsed && parsed->has_userinfo()) refuse("a URL must not hold a password. Put the key in TOKDYNO_API_KEY.");
  if (!parsed || parsed->host_address().empty() || !has_sound_port(*parsed)) {
    refuse("'{}' is not a URL. It should look like http://localhost:8080 or http://[::1]:8080.", excerpt(typed));
  }
  if (parsed->has_query()) refuse("a server's URL takes no '?' part. Put a key in TOKDYNO_API_KEY.");
  const std::string scheme = lower(std::string(parsed->scheme()));
  if (scheme != "http" && scheme != "https") refuse("'{}' is neither an http nor an https URL", excerpt(typed));

  Url url{.tls = scheme == "https" || (!has_scheme && parsed->port_number() == 443), .host = parsed->host_address()};
  url.port = parsed->has_port() ? parsed->port_number() : default_port(url.tls);
  // Servers print the address they listen on, and people paste it.
  if (url.host == "0.0.0.0") url.host = "127.0.0.1";
  if (url.host == "::") url.host = "::1";

  url.prefix = std::string(parsed->encoded_path());
  while (url.prefix.ends_with('/')) url.prefix.pop_back();
  for (const std::string_view endpoint :
       {"/chat/completions", "/completions", "/models", "/api/chat", "/api/generate"}) {
    if (!url.prefix.ends_with(endpoint)) continue;
    url.prefix.resize(url.prefix.size() - endpoint.size());
    break;
  }
  if (url.prefix.ends_with("/v1")) url.prefix.resize(url.prefix.rfind('/'));
  return url;
}

Query::Query(std::string_view target) {
  const std::string spaced = replace_all(std::string(target), "+", "%20");
  const auto url = boost::urls::parse_origin_form(spaced);
  if (!url) return;
  for (const auto& [name, value, has_value] : url->params()) values_[name] = printable(valid_utf8(value));
}

std::string Query::operator[](const std::string& name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? found->second : "";
}

std::string percent_encode(std::string_view text) {
  return boost::urls::encode(boost::core::string_view(text), boost::urls::unreserved_chars);
}

}  // namespace tokdyno
