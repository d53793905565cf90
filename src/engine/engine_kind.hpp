#pragma once

#include "engine/engine.hpp"

namespace tokdyno {

// Asks a server what it is, by calls that load no model. Each path is fetched once.
class Probe {
 public:
  explicit Probe(Endpoint server) : endpoint(std::move(server)) {}

  const Endpoint endpoint;
  const HttpReply& reply(const std::string& path);
  // Null unless the reply is JSON with status 200.
  json::value get(const std::string& path);
  // Who /v1/models says owns its first model.
  std::string owner() { return std::string(text_at(get("/v1/models"), "data.0.owned_by")); }

 private:
  std::map<std::string, HttpReply> replies_;
};

struct Launcher;

// All that tokdyno knows of one engine starts here. Each engine defines one of these in its own file, and
// engine/registry.cpp lists them.
struct EngineKind {
  std::string_view name;
  bool (*recognises)(Probe&);
  std::unique_ptr<Engine> (*make)(Probe&);
  // How a config starts it. Null where a config must give the whole command.
  const Launcher* launcher = nullptr;

  std::string_view title;  // for a heading, where `name` would tell a reader nothing
  Strings other_names;     // that a person may type for it
  // For an engine that lists its models to anyone: a reply that it gives only with the key. Null for another's server.
  const HttpReply* (*guarded_reply)(Probe&) = nullptr;
  // For an engine that lists its models before it can answer. `models` is that list. False for another's server.
  bool (*is_still_loading)(const Endpoint&, const HttpReply& models) = nullptr;
};

template <class Kind>
std::unique_ptr<Engine> make_engine(Probe& probe) {
  return std::make_unique<Kind>(probe.endpoint);
}

// In the order in which they are tried. The last one takes any server.
std::span<const EngineKind* const> engine_kinds();
// Takes the usual spellings. It refuses any other, and lists the choices.
const EngineKind& engine_kind(std::string_view name);
// What a run's heading calls the engine of this name.
std::string engine_title(const std::string& name);

}  // namespace tokdyno
