#include "cli/schemas.hpp"

#include <array>

#include "engine/launch.hpp"
#include "kinds/rig/tests.hpp"
#include "kinds/run_kind.hpp"
#include "lab/lab.hpp"
#include "sim/script.hpp"

namespace tokdyno {
namespace {

json::object where(std::string_view key, std::string_view value, const json::object& properties) {
  return {{"if", json::object{{"properties", json::object{{key, json::object{{"const", value}}}}},
                              {"required", json::array(1, json::string(key))}}},
          {"then", json::object{{"properties", properties}}}};
}

json::object row_schema(const std::string& kind_name, SchemaWriter& writer) {
  json::array choices;
  for (const RunKind* kind : run_kinds()) {
    if (kind->name == kind_name) choices.push_back(kind->format.row_schema(writer));
  }
  return choices.size() == 1 ? choices.front().get_object() : json::object{{"anyOf", choices}};
}

json::object run_schema(SchemaWriter& writer) {
  json::array kinds;
  for (const std::string& name : run_kind_names())
    kinds.push_back(where("kind", name, {{"results", json::object{{"items", row_schema(name, writer)}}}}));
  json::object schema = writer.fields_of<Run>();
  schema["required"] = {"format",   "id",          "kind",         "status",  "throttled", "started", "tool_version",
                        "protocol", "config_hash", "engine_build", "machine", "checks",    "results"};
  schema["allOf"] = std::move(kinds);
  return schema;
}

json::object setting_schema(const Setting& setting) {
  if (!setting.choices.empty()) return {{"enum", encode(setting.choices)}};
  if (setting.type == Setting::layers)
    return {{"anyOf", json::array{json::object{{"type", "integer"}}, json::object{{"const", "all"}}}}};
  if (setting.type == Setting::count) return {{"type", "integer"}};
  if (setting.type == Setting::number) return {{"type", "number"}};
  return {{"type", setting.type == Setting::flag ? "boolean" : "string"}};
}

json::object config_schema(SchemaWriter& writer) {
  json::object schema = writer.fields_of<Config>();
  const json::object word{{"type", json::array{"string", "number", "boolean"}}};
  merge(schema["properties"].get_object(), {{"extends", writer.of<std::string>()},
                                            {"args", json::object{{"items", word}}},
                                            {"command", json::object{{"items", word}}},
                                            {"env", json::object{{"additionalProperties", word}}}});
  json::array engines;
  for (const EngineKind* kind : engine_kinds()) {
    if (kind->launcher == nullptr) continue;
    json::object settings;
    for (const Setting& setting : kind->launcher->settings()) settings[setting.key] = setting_schema(setting);
    engines.push_back(where("engine", kind->name,
                            {{"settings", json::object{{"type", "object"}, {"properties", std::move(settings)}}}}));
  }
  schema["allOf"] = std::move(engines);
  return schema;
}

template <class T>
json::object plain_schema(SchemaWriter& writer) {
  return writer.fields_of<T>();
}

struct Format {
  std::string_view name;
  std::string_view title;
  json::object (*make)(SchemaWriter&);
};

constexpr std::array kFormats{
    Format{"run", "A run's run.json", run_schema},
    Format{"requests", "A line of requests.jsonl", plain_schema<Request>},
    Format{"tests", "A line of tests.jsonl", plain_schema<BenchTest>},
    Format{"levels", "A line of levels.jsonl", plain_schema<LoadLevel>},
    Format{"imported", "A line of imported.jsonl", plain_schema<ImportedTest>},
    Format{"tasks", "A line of tasks.jsonl", plain_schema<TaskRecord>},
    Format{"trials", "A line of trials.jsonl", plain_schema<TuneTrial>},
    Format{"printed", "A line of printed.jsonl", plain_schema<PrintedLine>},
    Format{"config", "A config's TOML", config_schema},
    Format{"lab", "A lab's tokdyno.toml", plain_schema<LabSettings>},
    Format{"settings", "A user's settings.toml", plain_schema<UserSettings>},
    Format{"board-test", "An item of the --tests file of a board", plain_schema<RigTest>},
    Format{"script", "The script of tokdyno simulate", plain_schema<Script>},
};

}  // namespace

Strings schema_names() {
  Strings names;
  for (const Format& format : kFormats) names.emplace_back(format.name);
  return names;
}

json::object schema_named(std::string_view name) {
  const Format& format = *std::ranges::find(kFormats, name, &Format::name);
  SchemaWriter writer;
  json::object schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", format.title}};
  merge(schema, format.make(writer));
  if (!writer.definitions.empty()) schema["$defs"] = std::move(writer.definitions);
  return schema;
}

}  // namespace tokdyno
