#pragma once

#include "engine/engine.hpp"

namespace tokdyno {

// Asks a server what it is, by calls that load no model. Each path is fetched once.
class Probe {
 public:
  explicit Probe(Endpoint server) : endpoint(std::move(server)) {}

  const Endpoint endpoint;
  const HttpReply& reply(const std::string& path);
  // Returns the reply to `path` if it is JSON with status 200, and otherwise null.
  json::value get(const std::string& path);
  const HttpReply& models_reply() { return reply(endpoint.models_path()); }
  json::value models() { return get(endpoint.models_path()); }
  // Who the list of models says owns the first.
  std::string owner() { return std::string(text_at(models(), "data.0.owned_by")); }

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
  // How a config starts the engine. It is null where a config must give the whole command.
  const Launcher* launcher = nullptr;

  std::string_view title;  // for a heading, where `name` would tell a reader nothing
  Strings other_names;     // that a person may type for it
  // Some engines list their models to anyone. This returns a reply that such an engine gives only with the key, or null
  // if the server is another engine.
  const HttpReply* (*guarded_reply)(Probe&) = nullptr;
  // Some engines list their models before they can answer. Given that list, this says whether such an engine is still
  // loading. It returns false if the server is another engine.
  bool (*is_still_loading)(const Endpoint&, const HttpReply& models) = nullptr;
};

template <class Kind>
std::unique_ptr<Engine> make_engine(Probe& probe) {
  return std::make_unique<Kind>(probe.endpoint);
}

// Lists the engines in the order in which a server is tested for them. The last one takes any server.
std::span<const EngineKind* const> engine_kinds();
// Finds an engine by any usual spelling of its name. It refuses any other, and lists the choices.
const EngineKind& engine_kind(std::string_view name);
// What a run's heading calls the engine of this name.
std::string engine_title(const std::string& name);

}  // namespace tokdyno
