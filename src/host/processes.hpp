#pragma once

#include "record/hardware.hpp"

namespace tokdyno {

std::vector<int> all_processes();
// The process and its descendants.
std::vector<int> process_tree(int root);
// Null where the process cannot be seen from here.
MaybeText process_name(int pid);

// What stands behind a port of this machine.
struct Listener {
  std::optional<int> engine_pid;  // null where it is hidden, or only passes the connection on
  bool tunnel = false;            // to another machine
};
Listener find_listener(std::uint16_t port);

MemorySample read_memory_use(const std::vector<int>& pids);

}  // namespace tokdyno
