#include "record/scrub.hpp"

#include "base/keys.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

using Rules = std::vector<std::pair<Pattern, std::string>>;

// Each rule is a pattern and its replacement. They apply in order, so each sees what the ones before it left.
// NOLINTNEXTLINE(*-c-arrays)
constexpr std::pair<std::string_view, std::string_view> kRedactions[] = {
    // A UUID, such as a GPU's: "GPU-1a2b3c4d-0000-1111-2222-333344445555".
    {R"((?i)\b(?:GPU-|MIG-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)", "<uuid>"},
    // A key that its prefix gives away: "sk-..." or "hf_...".
    {R"(\b(?:sk-[\w-]{8,}|(?:hf|ghp|gsk)_[A-Za-z0-9]{16,}))", "<key>"},
    // A key after "Bearer", or after a flag such as "--api-key".
    {R"((?i)(\bbearer\s+|--[\w-]*(?:key|token|secret|password)\s+["']?(?!--)))"
     R"([^\s"',]+)",
     "$1<key>"},
    // A key or a serial number after its name: "api_key=..." or "password: ...".
    {R"((?i)((?:api[-_ ]?key|_key|[a-z][-_]token|secret|password|\bserial(?:[-_ ]?number)?)["']?\s*[=:]\s*["']?)[^\s"',]+)",
     "$1<key>"},
    // The host of a URL, unless it is the loopback address or Hugging Face.
    {R"(\b(https?|wss?|tcp|ssh)://(?!(?:localhost|127\.0\.0\.1|huggingface\.co)[:/])[^\s/"']+)", "$1://<host>"},
    // An e-mail address.
    {R"([\w.+-]{1,64}@[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+)", "<address>"},
    // An IPv4 address, unless it is 127.0.0.1 or starts with "0.", as a version may.
    {R"((?<![\w.])(?!127\.0\.0\.1\b|0\.)\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d))", "<address>"},
    // An IPv6 or MAC address: "fe80::1" or "00:1a:2b:3c:4d:5e".
    {R"((?i)(?<![\w:])(?:(?:[0-9a-f]{1,4}:){5,7}[0-9a-f]{1,4}|(?:[0-9a-f]{1,4}:){1,6}(?::[0-9a-f]{1,4}){1,6})(?![\w:]))",
     "<address>"},
    // A host of a private network: "nas.local" or "box.example.ts.net".
    {R"((?i)(?<![\w.-])[\w-]+(?:\.[\w-]+){0,8}\.(?:local|lan|internal|home|corp|ts\.net)(?![\w-]|\.\w))", "<host>"},
    // A home folder ends in its owner's name, so it goes whole. Other paths keep their last part.
    {R"((?<![\w.>])(?:/home|/Users|[A-Za-z]:[\\/]+Users)[\\/]+(?:[^\\/"'\n:,]{1,64}(?=[\\/])|[^\\/\s"':,]+))", "~"},
    // The folders of a path: "/srv/models/" or "C:\models\", but not the API's "/v1/" or "/api/". A bare backslash
    // starts no path, since a setting may be a regular expression.
    {R"((?<![\w.>/<-])(?<!:(?=//))(?:(?:file://|~|\.\.?|[A-Za-z]:)?/|(?:~|[A-Za-z]:)\\+|(?:\.\.?|\\)\\++(?!\.)|\\(?=Users\\)))"
     R"((?!v1/|api/)(?:[^\\/"'\s:,=]+(?: [^\\/"'\s:,=-][^\\/"'\s:,=]*){0,3}[\\/]+)+)",
     ""},
    // A "~/" that the rules above have left.
    {R"((?<![\w])~[\\/])", ""},
};

// Such a name tells nothing of a person or a machine, so it need not be removed.
bool is_generic_name(const std::string& name) {
  return name.size() < 2 || name == "localhost" || name == "127.0.0.1" || name == "::1";
}

// Returns a pattern that matches exactly this text.
std::string literal(const std::string& text) { return "\\Q" + replace_all(text, "\\E", "\\E\\\\E\\Q") + "\\E"; }

Rules rules_for_names() {
  Rules rules;
  if (const std::string home = home_folder(); home.size() > 1) rules.emplace_back(literal(home) + R"((?![\w-]))", "~");
  for (const auto& [expression, format] : kRedactions) rules.emplace_back(expression, format);
  const auto remove_words = [&](const Strings& words, const char* flags) {
    for (const std::string& word : words) {
      if (is_generic_name(word)) continue;
      const std::string whole_word = "(?<![A-Za-z0-9<])" + literal(word) + "(?![A-Za-z0-9>])";
      rules.emplace_back(flags + whole_word, "<name>");
    }
  };
  remove_words(host_names(), "(?i)");
  remove_words(user_names(), "");
  return rules;
}

std::string apply_rules(const Rules& rules, std::string text) {
  for (const auto& [pattern, format] : rules) text = pattern.replace(text, format);
  return text;
}

}  // namespace

std::string scrub_name(std::string text) {
  static const Rules rules = rules_for_names();
  return apply_rules(rules, without_keys(std::move(text)));
}

std::string mask_keys(std::string text) {
  static const Rules rules = [] {
    Rules list;
    // This rule hides the password of "https://user:password@host".
    list.emplace_back(R"((://[^\s/:@]*:)[^\s/@]+@)", "$1<key>@");
    // This rule hides a key in a URL's query, as in "?token=...".
    list.emplace_back(R"((?i)([?&](?:\w*token|\w*key|sig|signature)=)[^\s&"']+)", "$1<key>");
    for (const auto& [expression, format] : kRedactions) {
      if (format.contains(kHiddenKey)) list.emplace_back(expression, format);
    }
    return list;
  }();
  return apply_rules(rules, without_keys(std::move(text)));
}

std::string redact_foreign(std::string text) {
  static const auto rules = [] {
    Rules list;
    // A folder's name may hold spaces, so a path runs on to its last slash.
    list.emplace_back(
        R"((?<![\w/:.])(?:file://|~|\.\.?|[A-Za-z]:|\\|%\w+%|\$\w+)?[\\/](?=[\w.~$\\])(?:[^"'(),;<>]*[\\/])?[^\s"'(),;<>]*)",
        "<path>");
    // This rule hides a MAC address that is written with dashes, and any URL.
    list.emplace_back(R"((?i)\b(?:[0-9a-f]{2}-){5}[0-9a-f]{2}\b|\b[a-z]+://\S+)", "<address>");
    for (const auto& [expression, format] : kRedactions) {
      if (contains(format, "<")) list.emplace_back(expression, format);
    }
    return list;
  }();
  return apply_rules(rules, std::move(text));
}

}  // namespace tokdyno
