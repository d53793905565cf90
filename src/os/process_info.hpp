#pragma once

#include <map>
#include <set>

#include "base/values.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// What the system says of other processes. A process that has ended, or that is hidden from us, gives null or nothing.

int own_pid();
// Returns the ids of all processes, in rising order.
std::vector<int> all_processes();
// Returns the ids of a process and of all its descendants.
std::vector<int> process_tree(int root);

MaybeText process_name(int pid);
// Returns a text such as "make (process 1234)". That is for the terminal, and is never published.
std::string describe_process(int pid);
// Returns the words of a process's command line, each followed by a NUL.
std::string process_arguments(int pid);
MaybeText process_user(int pid);

struct ProcessState {
  int parent = 0;
  int group = 0;
  // A process that has ended holds no GPU, though it is listed until its parent has asked for its status.
  bool has_ended = false;
  std::int64_t major_faults = 0;  // how often it had to wait for a page from the disk
};
std::optional<ProcessState> state_of_process(int pid);

// The memory that a process uses, in bytes.
struct ProcessMemory {
  Count heap;
  Count mapped_files;
  Count shared;
  Count swapped;
};
ProcessMemory memory_of_process(int pid);

struct ThreadTimes {
  Nanos ran = 0;
  Nanos waited = 0;  // it was ready to run, and had no core
};
// Returns the times of each of a process's threads, by the thread's id.
std::map<int, ThreadTimes> thread_times(int pid);
// The numbers of the cores on which a thread may run.
std::vector<int> allowed_cores(int thread);

// The code that a process runs. These paths are the process's own, and `root` leads to them from here, even where the
// process is in a container.
struct LoadedCode {
  std::string root;
  Path program;
  std::set<Path> files;
};
LoadedCode loaded_code(int pid);

struct ListeningSocket {
  std::string id;
  std::string user;  // as process_user() gives it
  bool belongs_to_root = false;
};
// The TCP sockets that accept connections on this port, or on any port where it is 0.
std::vector<ListeningSocket> listening_sockets(std::uint16_t port);
// Whether the process has one of these sockets open.
bool holds_any(int pid, const std::vector<ListeningSocket>& sockets);

}  // namespace tokdyno
