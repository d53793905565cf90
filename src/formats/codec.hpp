#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/json.hpp"

// Turns described structs into JSON and back. Reading keeps the default of a missing field and ignores an unknown
// one, so records stay readable as fields are added.
namespace tokdyno {

template <class T>
using FieldsOf = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

// Calls `use(name, field)` for each described field, inherited ones first.
template <class T, class Use>
void for_each_field(T& value, Use use) {
  boost::mp11::mp_for_each<FieldsOf<std::remove_const_t<T>>>(
      [&](auto field) { use(std::string_view(field.name), value.*field.pointer); });
}

template <class T>
std::vector<std::string> field_names() {
  std::vector<std::string> names;
  const T sample{};
  for_each_field(sample, [&](std::string_view name, const auto& /*field*/) { names.emplace_back(name); });
  return names;
}

template <class Enum>
std::string_view name_of(Enum value) {
  std::string_view name;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto item) {
    if (item.value == value) name = item.name;
  });
  return name;
}

template <class T, template <class...> class Template>
inline constexpr bool kIsA = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIsA<Template<Args...>, Template> = true;

// A type whose JSON is not simply its fields gives these two, and a static `schema(SchemaWriter&)`.
template <class T>
concept HasOwnJson = requires(const T& value, const json::value& source) {
  value.to_json();
  T::from_json(source);
};

template <class T>
json::value encode(const T& value) {
  if constexpr (HasOwnJson<T>) {
    return value.to_json();
  } else if constexpr (kIsA<T, std::optional>) {
    return value ? encode(*value) : json::value();
  } else if constexpr (kIsA<T, std::vector>) {
    json::array items;
    items.reserve(value.size());
    for (const auto& item : value) items.push_back(encode(item));
    return items;
  } else if constexpr (kIsA<T, std::map>) {
    json::object fields;
    for (const auto& [key, item] : value) fields[key] = encode(item);
    return fields;
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    json::object fields(boost::mp11::mp_size<FieldsOf<T>>::value);
    for_each_field(value, [&](std::string_view name, const auto& field) { fields.emplace(name, encode(field)); });
    return fields;
  } else if constexpr (std::is_enum_v<T>) {
    return json::string(name_of(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return json::string(value);
  } else {
    return json::value(value);
  }
}

// Looks fields up in an object. It is quickest where they are asked for in the order in which they were written.
class FieldFinder {
 public:
  explicit FieldFinder(const json::object& object) : object_(object), next_(object.begin()) {}

  const json::value* find(std::string_view key) {
    const auto* field = next_ != object_.end() && next_->key() == key ? next_ : object_.find(key);
    if (field == object_.end()) return nullptr;
    next_ = field + 1;
    return &field->value();
  }

 private:
  const json::object& object_;
  json::object::const_iterator next_;
};

template <class T>
void decode_into(const json::value& source, T& value, std::string_view name) {
  const auto expect = [&](bool holds, std::string_view kind) {
    if (!holds) refuse("'{}' must be {}", name, kind);
  };
  if constexpr (HasOwnJson<T>) {
    value = T::from_json(source);
  } else if constexpr (kIsA<T, std::optional>) {
    value.reset();
    if (source.is_null()) return;
    auto& held = value.emplace();
    decode_into(source, held, name);
  } else if constexpr (std::is_same_v<T, json::value>) {
    value = source;
  } else if constexpr (std::is_same_v<T, json::object>) {
    expect(source.is_object(), "an object");
    value = source.get_object();
  } else if constexpr (std::is_same_v<T, json::array>) {
    expect(source.is_array(), "a list");
    value = source.get_array();
  } else if constexpr (kIsA<T, std::vector>) {
    expect(source.is_array(), "a list");
    value.clear();
    value.reserve(source.get_array().size());
    for (const auto& item : source.get_array()) {
      auto& added = value.emplace_back();
      decode_into(item, added, name);
    }
  } else if constexpr (kIsA<T, std::map>) {
    expect(source.is_object(), "an object");
    for (const auto& [key, item] : source.get_object()) decode_into(item, value[std::string(key)], key);
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    expect(source.is_object(), "an object");
    FieldFinder fields(source.get_object());
    for_each_field(value, [&](std::string_view key, auto& field) {
      if (const json::value* item = fields.find(key)) decode_into(*item, field, key);
    });
  } else if constexpr (std::is_enum_v<T>) {
    bool known = false;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto item) {
      if (text_at(source, "") != item.name) return;
      value = item.value;
      known = true;
    });
    expect(known, "one of its known values");
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(source.is_string(), "text");
    value = source.get_string();
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(source.is_bool(), "true or false");
    value = source.get_bool();
  } else if constexpr (std::is_integral_v<T>) {
    const auto integer = integer_at(source, "");
    expect(integer && std::in_range<T>(*integer), "a whole number");
    value = static_cast<T>(integer.value_or(0));
  } else {
    expect(source.is_number(), "a number");
    value = source.to_number<T>();
  }
}

// Refuses a field that T lacks, since in what a person wrote that is a typo. `what` names the object: "a test".
template <class T>
void refuse_unknown_fields(const json::value& source, std::string_view what) {
  const std::vector<std::string> known = field_names<T>();
  for (const auto& [key, value] : object_at(source, "")) {
    if (std::ranges::count(known, std::string_view(key)) == 0)
      refuse("{} has no '{}'.{}", what, excerpt(key), suggestion(key, known));
  }
}

template <class T>
T decode(const json::value& source, std::string_view name = "the value") {
  T value{};
  decode_into(source, value, name);
  return value;
}

}  // namespace tokdyno
