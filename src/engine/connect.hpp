#pragma once

#include "engine/engine.hpp"

namespace tokdyno {

// Detects the engine unless it is named. Refuses, with the cause, a server that cannot be used.
std::unique_ptr<Engine> connect_engine(Endpoint endpoint, const std::string& engine_name = "");
// Refuses an address at which nothing listens.
void require_a_listener(const Endpoint& endpoint);
// Takes the model named, else the one that is served or loaded.
void choose_model(Engine& engine, const std::string& name);
// Names the models of a server that are for chat.
Strings chat_models_at(const Endpoint& endpoint, const std::string& engine_name);
// The ports on which a local engine is sought: the usual ones, or those of TOKDYNO_PORTS.
std::string searched_ports();
// Returns the URL and the name of each engine that listens on one of the searched ports of the loopback.
std::vector<std::pair<Url, std::string>> find_local_engines();

}  // namespace tokdyno
