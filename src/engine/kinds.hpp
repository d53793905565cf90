#pragma once

#include <span>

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

struct EngineKind {
  std::string_view name;
  bool (*recognises)(Probe&);
  std::unique_ptr<Engine> (*make)(Probe&);
  const Launcher* launcher = nullptr;  // null where a config must give the whole command
};

template <class Kind>
std::unique_ptr<Engine> make_engine(Probe& probe) {
  return std::make_unique<Kind>(probe.endpoint);
}

extern const EngineKind kLlamaSwap, kLlamaCpp, kVllm, kSglang, kOllama, kLmStudio, kOpenAi;

// In the order in which they are tried.
std::span<const EngineKind* const> engine_kinds();
// Takes the usual spellings; refuses any other, with the choices.
const EngineKind& engine_kind(std::string_view name);

// Detects the engine unless it is named. Refuses, with the cause, a server that cannot be used.
std::unique_ptr<Engine> connect_engine(const Endpoint& endpoint, const std::string& engine_name = "");
// Takes the model named, else the one that is served or loaded.
void choose_model(Engine& engine, const std::string& name);
// The usual ones, or those of TOKDYNO_PORTS.
std::string searched_ports();
// Looks on those ports of the loopback.
std::vector<std::pair<Url, std::string>> find_local_engines();

}  // namespace tokdyno
