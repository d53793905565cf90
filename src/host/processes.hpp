#pragma once

#include "record/hardware.hpp"

namespace tokdyno {

std::vector<int> all_processes();
// The process and its descendants.
std::vector<int> process_tree(int root);
// Null where the process cannot be seen from here.
MaybeText process_name(int pid);
// "make (process 1234)". For the terminal: it is never published.
std::string describe_process(int pid);

// A local server, and the model that is measured on it.
struct EngineRoot {
  int pid = 0;
  // Where the server has a process for each model: how an argument of the measured model's process ends.
  std::string model_marker;

  bool operator==(const EngineRoot&) const = default;
};
// The server and its descendants, less other models' processes.
std::vector<int> engine_processes(const EngineRoot& engine);
// Those of them that hold the measured model, or the server itself while none does.
std::vector<int> model_processes(const EngineRoot& engine);

// What stands behind a port of this machine.
struct Listener {
  std::optional<int> engine_pid;  // null where it is hidden, or only passes the connection on
  bool tunnel = false;            // to another machine
};
Listener find_listener(std::uint16_t port);
// Whether the process or one of its descendants accepts TCP connections.
bool is_listening(int pid);

// The words of /proc/PID/stat after the name, so that word 0 is the state and word 1 the parent.
Strings stat_fields(int pid);

MemorySample read_memory_use(const std::vector<int>& pids);
// All the bytes that they hold in RAM or swap, but for mapped files.
std::int64_t private_and_shared_memory(const std::vector<int>& pids);

}  // namespace tokdyno
