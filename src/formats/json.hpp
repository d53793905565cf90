#pragma once

#include <algorithm>
#include <boost/json/value.hpp>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tokdyno {

namespace json = boost::json;

// Returns null where the text is not JSON, or is nested more than 64 levels deep.
std::optional<json::value> try_parse_json(std::string_view text);
// `source` names the text in the error, which also gives the line.
json::value parse_json(std::string_view text, std::string_view source, std::int64_t first_line = 1,
                       json::storage_ptr memory = {});

// The whole objects among other text, such as a chat reply or a list that was cut off. It stops after `most_tries`
// opening braces, or at an object that is nested deeper than `depth`, and then sets `too_deep`.
struct FoundObjects {
  json::array objects;
  bool too_deep = false;
};
FoundObjects find_json_objects(std::string_view text, std::size_t depth, int most_tries);

// These write JSON that can always be read again: a non-finite number becomes null, and broken UTF-8 is dropped.
// Fractions keep twelve digits, which survive Boost's parser unchanged.
std::string dump(const json::value& value);
std::string dump_pretty(const json::value& value);

using TextSink = std::function<void(std::string_view)>;

// Writes a list an item at a time, since the whole may not fit in memory.
class JsonListWriter {
 public:
  explicit JsonListWriter(TextSink sink) : sink_(std::move(sink)) {}

  void add(std::string_view item) {
    sink_(empty_ ? "[\n" : ",\n");
    empty_ = false;
    sink_(item);
  }
  void finish() const { sink_(empty_ ? "[]\n" : "\n]\n"); }

 private:
  TextSink sink_;
  bool empty_ = true;
};

// Lenient access to another program's JSON. `path` is keys and indexes joined by dots; whatever is absent or of
// another type is null or empty.
const json::value& at(const json::value& root, std::string_view path);
std::string_view text_at(const json::value& root, std::string_view path);
std::optional<double> number_at(const json::value& root, std::string_view path);
std::optional<std::int64_t> integer_at(const json::value& root, std::string_view path);
std::optional<bool> flag_at(const json::value& root, std::string_view path);
const json::array& list_at(const json::value& root, std::string_view path);
const json::object& object_at(const json::value& root, std::string_view path);

// These overloads take an object, which would otherwise be copied into a value that dies before the result is used.
template <std::same_as<json::object> Object>
const json::value& at(const Object& root, std::string_view path) {
  static const json::value null;
  const auto dot = std::min(path.find('.'), path.size());
  const json::value* first = root.if_contains(path.substr(0, dot));
  return first != nullptr ? at(*first, path.substr(std::min(dot + 1, path.size()))) : null;
}
template <std::same_as<json::object> Object>
std::string_view text_at(const Object& root, std::string_view path) {
  return text_at(at(root, path), "");
}
template <std::same_as<json::object> Object>
const json::object& object_at(const Object& root, std::string_view path) {
  return object_at(at(root, path), "");
}

template <std::same_as<json::object> Object>
std::optional<double> number_at(const Object& root, std::string_view path) {
  return number_at(at(root, path), "");
}
template <std::same_as<json::object> Object>
std::optional<std::int64_t> integer_at(const Object& root, std::string_view path) {
  return integer_at(at(root, path), "");
}
template <std::same_as<json::object> Object>
const json::array& list_at(const Object& root, std::string_view path) {
  return list_at(at(root, path), "");
}

// A string without its quotes; anything else as JSON.
std::string plain_text(const json::value& value);
// JSON merge patch: objects merge, null removes, all else replaces.
void merge(json::object& target, const json::object& patch);

}  // namespace tokdyno
