#include "formats/json.hpp"

#include <array>
#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tokdyno {
namespace {

// On failure, `stopped_at` is the offset of the fault.
std::optional<json::value> parse_or_locate(std::string_view text, std::size_t& stopped_at, std::string& reason,
                                           json::storage_ptr memory = {}) {
  json::parse_options options;
  options.max_depth = 64;
  json::parser parser({}, options);
  parser.reset(std::move(memory));
  boost::system::error_code error;
  stopped_at = parser.write(text.data(), text.size(), error);
  if (!error) return parser.release();
  reason = error.message();
  return std::nullopt;
}

void write_string(std::string& out, std::string_view text) {
  const bool plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c < 0x7F && c != '"' && c != '\\'; });
  if (plain) {
    out += '"';
    out += text;
    out += '"';
  } else {
    out += json::serialize(json::string_view(valid_utf8(text)));
  }
}

void start_json_line(std::string& out, int depth) {
  out += '\n';
  out.append(2 * static_cast<std::size_t>(depth), ' ');
}

// `depth` is the level of indentation. It is negative where the whole value goes on one line.
void write_value(std::string& out, const json::value& value, int depth) {
  // A `flat` list, which holds no lists or objects, stays on one line even in indented text.
  const auto write_items = [&](const auto& items, const char* brackets, bool flat, const auto& write_item) {
    const bool broken = depth >= 0 && !flat && !items.empty();
    out += brackets[0];
    for (const auto& item : items) {
      if (&item != &*items.begin()) out += depth >= 0 && flat ? ", " : ",";
      if (broken) start_json_line(out, depth + 1);
      write_item(item, depth < 0 ? depth : depth + 1);
    }
    if (broken) start_json_line(out, depth);
    out += brackets[1];
  };
  if (const auto* object = value.if_object()) {
    write_items(*object, "{}", false, [&](const json::key_value_pair& field, int inner) {
      write_string(out, field.key());
      out += depth < 0 ? ":" : ": ";
      write_value(out, field.value(), inner);
    });
  } else if (const auto* array = value.if_array()) {
    write_items(*array, "[]", std::ranges::all_of(*array, &json::value::is_primitive),
                [&](const json::value& item, int inner) { write_value(out, item, inner); });
  } else if (const auto* text = value.if_string()) {
    write_string(out, *text);
  } else if (const auto* number = value.if_double()) {
    std::array<char, 32> digits{};
    char* end = std::to_chars(digits.begin(), digits.end(), *number, std::chars_format::general, 12).ptr;
    out += std::isfinite(*number) ? std::string_view(digits.begin(), end) : "null";
  } else if (const auto* integer = value.if_int64()) {
    out += fmt::format_int(*integer).c_str();
  } else {
    out += json::serialize(value);
  }
}

}  // namespace

std::optional<json::value> try_parse_json(std::string_view text) {
  std::size_t stopped_at = 0;
  std::string reason;
  return parse_or_locate(text, stopped_at, reason);
}

json::value parse_json(std::string_view text, std::string_view source, std::int64_t first_line,
                       json::storage_ptr memory) {
  std::size_t stopped_at = 0;
  std::string reason;
  auto value = parse_or_locate(text, stopped_at, reason, std::move(memory));
  if (!value) {
    refuse("{}:{}: not valid JSON ({})", source, first_line + std::ranges::count(text.substr(0, stopped_at), '\n'),
           reason);
  }
  return std::move(*value);
}

FoundObjects find_json_objects(std::string_view text, std::size_t depth, int most_tries) {
  json::parse_options options;
  options.max_depth = depth;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  options.allow_invalid_utf8 = true;
  FoundObjects found;
  std::size_t start = 0;
  for (int tries = 0; tries < most_tries && !found.too_deep; ++tries) {
    start = text.find('{', start);
    if (start == std::string_view::npos) break;
    json::parser parser({}, options);
    boost::system::error_code error;
    const std::size_t length = parser.write_some(text.data() + start, text.size() - start, error);
    found.too_deep = error == json::error::too_deep;
    start += error ? 1 : length;
    if (!error) found.objects.push_back(parser.release());
  }
  return found;
}

std::string dump(const json::value& value) {
  std::string out;
  write_value(out, value, -1);
  return out;
}

std::string dump_pretty(const json::value& value) {
  std::string out;
  write_value(out, value, 0);
  return out + '\n';
}

const json::value& at(const json::value& root, std::string_view path) {
  static const json::value null;
  const json::value* value = &root;
  while (!path.empty() && value != nullptr) {
    const std::string_view step = path.substr(0, path.find('.'));
    path.remove_prefix(std::min(path.size(), step.size() + 1));
    if (const auto* object = value->if_object()) {
      value = object->if_contains(step);
    } else if (const auto* array = value->if_array()) {
      value = array->if_contains(static_cast<std::size_t>(to_integer(step).value_or(-1)));
    } else {
      value = nullptr;
    }
  }
  return value != nullptr ? *value : null;
}

std::string_view text_at(const json::value& root, std::string_view path) {
  const auto* text = at(root, path).if_string();
  return text != nullptr ? std::string_view(*text) : std::string_view();
}

std::optional<double> number_at(const json::value& root, std::string_view path) {
  const json::value& value = at(root, path);
  if (!value.is_number() || !std::isfinite(value.to_number<double>())) return std::nullopt;
  return value.to_number<double>();
}

std::optional<std::int64_t> integer_at(const json::value& root, std::string_view path) {
  const json::value& value = at(root, path);
  if (!value.is_number()) return std::nullopt;
  boost::system::error_code inexact;
  const auto integer = value.to_number<std::int64_t>(inexact);
  return inexact ? std::nullopt : std::optional(integer);
}

std::optional<bool> flag_at(const json::value& root, std::string_view path) {
  const bool* flag = at(root, path).if_bool();
  return flag != nullptr ? std::optional(*flag) : std::nullopt;
}

const json::array& list_at(const json::value& root, std::string_view path) {
  static const json::array empty;
  const auto* list = at(root, path).if_array();
  return list != nullptr ? *list : empty;
}

const json::object& object_at(const json::value& root, std::string_view path) {
  static const json::object empty;
  const auto* object = at(root, path).if_object();
  return object != nullptr ? *object : empty;
}

std::string plain_text(const json::value& value) {
  return value.is_string() ? std::string(value.get_string()) : dump(value);
}

void merge(json::object& target, const json::object& patch) {
  for (const auto& [key, value] : patch) {
    if (value.is_null()) {
      target.erase(key);
    } else if (value.is_object() && target[key].is_object()) {
      merge(target[key].get_object(), value.get_object());
    } else {
      target[key] = value;
    }
  }
}

}  // namespace tokdyno
