#pragma once

#include <boost/core/demangle.hpp>
#include "formats/codec.hpp"

namespace tokdyno {

// The JSON Schema of what the codec writes. Each described struct is defined once, under its own name.
class SchemaWriter {
 public:
  json::object definitions;

  template <class T>
  json::object of() {
    if constexpr (HasOwnJson<T>) {
      return T::schema(*this);
    } else if constexpr (kIsA<T, std::optional>) {
      json::object inner = of<typename T::value_type>();
      if (!at(inner, "type").is_string())
        return {{"anyOf", json::array{std::move(inner), json::object{{"type", "null"}}}}};
      inner["type"] = json::array{inner["type"], "null"};
      return inner;
    } else if constexpr (kIsA<T, std::vector>) {
      return {{"type", "array"}, {"items", of<typename T::value_type>()}};
    } else if constexpr (kIsA<T, std::map>) {
      return {{"type", "object"}, {"additionalProperties", of<typename T::mapped_type>()}};
    } else if constexpr (boost::describe::has_describe_members<T>::value) {
      return {{"$ref", "#/$defs/" + define<T>()}};
    } else if constexpr (std::is_enum_v<T>) {
      json::array names;
      boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
          [&](auto item) { names.emplace_back(item.name); });
      return {{"enum", std::move(names)}};
    } else if constexpr (std::is_same_v<T, json::value>) {
      return {};
    } else {
      return {{"type", plain_type_name<T>()}};
    }
  }

  template <class T>
  json::object fields_of() {
    json::object properties;
    const T sample{};
    for_each_field(sample, [&]<class Field>(std::string_view name, const Field& /*field*/) {
      properties[name] = this->of<Field>();
    });
    return {{"type", "object"}, {"properties", std::move(properties)}};
  }

 private:
  template <class T>
  static const char* plain_type_name() {
    if (std::is_same_v<T, json::object>) return "object";
    if (std::is_same_v<T, json::array>) return "array";
    if (std::is_same_v<T, std::string>) return "string";
    if (std::is_same_v<T, bool>) return "boolean";
    return std::is_integral_v<T> ? "integer" : "number";
  }

  template <class T>
  std::string define() {
    std::string name = boost::core::demangle(typeid(T).name());
    name.erase(0, name.rfind(':') + 1);
    if (!definitions.contains(name)) definitions.emplace(name, fields_of<T>());
    return name;
  }
};

}  // namespace tokdyno
