#pragma once

#include "record/raw.hpp"

namespace tokdyno {

// Which processes of this machine are the engine's.

// A local server, and the model that is measured on it.
struct EngineRoot {
  int pid = 0;
  // Where the server has a process for each model: how an argument of the measured model's process ends.
  std::string model_marker;

  bool operator==(const EngineRoot&) const = default;
};

// The server and its descendants, less other models' processes.
std::vector<int> engine_processes(const EngineRoot& engine);
// The engine's processes that hold the measured model, or the server itself while none does.
std::vector<int> model_processes(const EngineRoot& engine);

// What stands behind a port of this machine.
struct Listener {
  std::optional<int> engine_pid;  // null where the process is hidden, or only passes the connection on
  bool tunnel = false;            // it leads to another machine
};
// `server_programs` are the names that an engine's server may have.
Listener find_listener(std::uint16_t port, const Strings& server_programs);
// Whether the process or one of its descendants accepts TCP connections.
bool is_listening(int pid);

MemorySample read_memory_use(const std::vector<int>& pids);

}  // namespace tokdyno
