#include "record/redact.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace tokdyno {
namespace {

// In order: each rule sees what the ones before it left.
constexpr std::pair<std::string_view, std::string_view> kRedactions[] = {
    // NOLINT(*-c-arrays)
    {R"((?i)\b(?:GPU-|MIG-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)", "<uuid>"},
    {R"(\b(?:sk-[\w-]{8,}|(?:hf|ghp|gsk)_[A-Za-z0-9]{16,}))", "<key>"},
    {R"((?i)(\bbearer\s+|--[\w-]*(?:key|token|secret|password)\s+["']?(?!--)))"
     R"([^\s"',]+)",
     "$1<key>"},
    {R"((?i)((?:api[-_ ]?key|_key|[a-z][-_]token|secret|password|\bserial(?:[-_ ]?number)?)["']?\s*[=:]\s*["']?)[^\s"',]+)",
     "$1<key>"},
    {R"(\b(https?|wss?|tcp|ssh)://(?!(?:localhost|127\.0\.0\.1|huggingface\.co)[:/])[^\s/"']+)", "$1://<host>"},
    {R"([\w.+-]{1,64}@[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+)", "<address>"},
    {R"((?<![\w.])(?!127\.0\.0\.1\b|0\.)\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d))", "<address>"},
    {R"((?i)(?<![\w:])(?:(?:[0-9a-f]{1,4}:){5,7}[0-9a-f]{1,4}|(?:[0-9a-f]{1,4}:){1,6}(?::[0-9a-f]{1,4}){1,6})(?![\w:]))",
     "<address>"},
    {R"((?i)(?<![\w.-])[\w-]+(?:\.[\w-]+){0,8}\.(?:local|lan|internal|home|corp|ts\.net)(?![\w-]|\.\w))", "<host>"},
    // A home folder ends in its owner's name, so it goes whole. Other paths keep their last part.
    {R"((?<![\w.>])(?:/home|/Users|[A-Za-z]:[\\/]+Users)[\\/]+(?:[^\\/"'\n:,]{1,64}(?=[\\/])|[^\\/\s"':,]+))", "~"},
    // A bare backslash starts no path, since a setting may be a regular expression.
    {R"((?<![\w.>/<-])(?<!:(?=//))(?:(?:file://|~|\.\.?|[A-Za-z]:)?/|(?:~|[A-Za-z]:)\\+|(?:\.\.?|\\)\\++(?!\.)|\\(?=Users\\)))"
     R"((?!v1/|api/)(?:[^\\/"'\s:,=]+(?: [^\\/"'\s:,=-][^\\/"'\s:,=]*){0,3}[\\/]+)+)",
     ""},
    {R"((?<![\w])~[\\/])", ""},
};

// These tell nothing of a person or a machine.
bool is_generic_name(const std::string& name) {
  return name.size() < 2 || name == "localhost" || name == "127.0.0.1" || name == "::1";
}

}  // namespace

Redactor::Redactor(Strings secrets, const Strings& hosts) : secrets_(std::move(secrets)) {
  std::erase_if(secrets_, [](const std::string& secret) { return secret.size() < 4; });
  const auto literal = [](const std::string& text) { return "\\Q" + replace_all(text, "\\E", "\\E\\\\E\\Q") + "\\E"; };
  if (const std::string home = home_folder(); home.size() > 1) rules_.emplace_back(literal(home) + R"((?![\w-]))", "~");
  for (const auto& [expression, format] : kRedactions) rules_.emplace_back(expression, format);
  const auto remove_words = [&](const Strings& words, const char* flags) {
    for (const std::string& word : words) {
      if (!is_generic_name(word))
        rules_.emplace_back(flags + ("(?<![A-Za-z0-9<])" + literal(word)) + "(?![A-Za-z0-9>])", "<name>");
    }
  };
  remove_words(hosts, "(?i)");
  remove_words(host_names(), "(?i)");
  remove_words(user_names(), "");
}

std::string Redactor::clean(std::string text) const {
  // A thousand streams fail alike, and a thousand rows name one model.
  const auto [known, fresh] = cleaned_.try_emplace(text);
  if (!fresh) return known->second;
  for (const std::string& secret : secrets_) text = replace_all(std::move(text), secret, "<key>");
  // A text that is one path, spaces and all.
  if (text.starts_with('/') && is_folder(Path(text).parent_path()) && Path(text) != home_folder()) {
    text = Path(text).parent_path() == "/home" ? "~" : Path(text).filename().string();
  }
  for (const auto& [pattern, format] : rules_) text = pattern.replace(text, format);
  return known->second = text;
}

template <class T>
void Redactor::clean_all(T& value) const {
  if constexpr (std::is_same_v<T, std::string>) {
    value = clean(std::move(value));
  } else if constexpr (kIsA<T, std::optional>) {
    if (value) clean_all(*value);
  } else if constexpr (std::is_same_v<T, Strings>) {
    // In a command, the word after --api-key is a secret too.
    for (std::size_t i = value.size(); i-- > 0;) {
      const bool follows_flag = i > 0 && value[i - 1].starts_with("--") && names_a_secret(value[i - 1]);
      value[i] = follows_flag && !value[i].starts_with("--") ? "<key>" : clean(value[i]);
    }
  } else if constexpr (kIsA<T, std::map>) {
    T cleaned;
    for (auto& [name, text] : value) cleaned[clean(name)] = names_a_secret(name) ? "<key>" : clean(text);
    value = std::move(cleaned);
  } else if constexpr (std::is_same_v<T, json::object>) {
    for (auto& field : value) {
      if (field.value().is_string() && names_a_secret(field.key())) field.value() = "<key>";
      clean_all(field.value());
    }
  } else if constexpr (std::is_same_v<T, json::value>) {
    if (value.is_string()) value = json::string(clean(std::string(value.get_string())));
    if (value.is_object()) clean_all(value.get_object());
    if (value.is_array() && std::ranges::all_of(value.get_array(), &json::value::is_string)) {
      auto words = decode<Strings>(value);
      clean_all(words);
      value = encode(words);
    } else if (value.is_array()) {
      for (json::value& item : value.get_array()) clean_all(item);
    }
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    for_each_field(value, [&](std::string_view /*name*/, auto& field) { clean_all(field); });
  }
}

void Redactor::clean(Run& run, Raw& raw) const {
  // The engine's name is ours, and must survive a machine that is called "ollama".
  const std::string engine = std::exchange(run.server.engine, {});
  const MaybeText version = run.server.version;
  clean_all(run.server);
  if (version && Pattern(R"(\A\d\.[\d.]+[a-z0-9.+]*\z)").find(*version))
    run.server.version = version;  // 0.10.1.1 is no address
  run.server.engine = engine;
  clean_all(run.launch);
  clean_all(run.abandoned_for);
  clean_all(run.departures);
  for (const char* foreign : {"extra_body", "source", "space", "baseline"}) {
    if (json::value* value = run.settings.if_contains(foreign)) clean_all(*value);
  }
  for (TuneTrial& trial : raw.trials) clean_all(trial.settings);
  for (LoadLevel& level : raw.levels) clean_all(level.problem);
  for (ImportedTest& test : raw.imported) {
    clean_all(test.model);
    clean_all(test.settings);
  }
  for (Request& request : raw.requests) {
    for (std::string* text : {&request.error, &request.sample, &request.finish_reason}) clean_all(*text);
  }
}

std::string redact_foreign(std::string text) {
  static const auto rules = [] {
    std::vector<std::pair<Pattern, std::string>> list;
    // A folder's name may hold spaces, so a path runs on to its last slash.
    list.emplace_back(
        R"((?<![\w/:.])(?:file://|~|\.\.?|[A-Za-z]:|\\|%\w+%|\$\w+)?[\\/](?=[\w.~$\\])(?:[^"'(),;<>]*[\\/])?[^\s"'(),;<>]*)",
        "<path>");
    list.emplace_back(R"((?i)\b(?:[0-9a-f]{2}-){5}[0-9a-f]{2}\b|\b[a-z]+://\S+)", "<address>");
    for (const auto& [expression, format] : kRedactions) {
      if (contains(format, "<")) list.emplace_back(expression, format);
    }
    return list;
  }();
  for (const auto& [pattern, format] : rules) text = pattern.replace(text, format);
  return text;
}

bool names_a_secret(std::string_view name) {
  const std::string word = "_" + replace_all(lower(name), "-", "_");
  return std::ranges::any_of(std::array{"_key", "_apikey", "_token", "_secret", "_password", "_authorization"},
                             [&](const char* ending) { return word.ends_with(ending); });
}

}  // namespace tokdyno
