#include "kinds/import/results.hpp"

namespace tokdyno {

json::value ImportRow::to_json() const {
  json::value row = encode<SpeedFigures>(*this);
  merge(row.get_object(), {{"model", model}, {"settings", settings}});
  merge(row.get_object(), figures);
  return row;
}

ImportRow ImportRow::from_json(const json::value& source) {
  static const Strings speed_fields = field_names<SpeedFigures>();
  ImportRow row{decode<SpeedFigures>(source, "a result")};
  for (const auto& [key, value] : source.get_object()) {
    if (key == "model") {
      decode_into(value, row.model, key);
    } else if (key == "settings") {
      decode_into(value, row.settings, key);
    } else if (!std::ranges::contains(speed_fields, std::string_view(key))) {
      row.figures[key] = value;
    }
  }
  return row;
}

json::object ImportRow::schema(SchemaWriter& writer) {
  json::object row = writer.fields_of<SpeedFigures>();
  merge(row["properties"].get_object(), {{"model", writer.of<std::string>()}, {"settings", writer.of<json::object>()}});
  row["additionalProperties"] = writer.of<double>();
  return row;
}

}  // namespace tokdyno
