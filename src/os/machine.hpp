#pragma once

#include <set>

#include "base/time.hpp"
#include "base/values.hpp"

namespace tokdyno {

// What the system says of the whole machine.

struct MachineFacts {
  std::string cpu;
  std::int64_t cores = 0;
  std::int64_t threads = 0;
  MaybeText cpu_governor;
  Count cpu_clock_cap_mhz;  // null unless the clock is held below its highest
  Count ram_bytes;
  std::string os;
  std::string kernel;
  std::optional<bool> on_battery;  // null where there is no battery
};
MachineFacts read_machine_facts();

// The physical cores that this process may use.
std::int64_t usable_cores();

// The machine's RAM, in bytes.
struct MachineMemory {
  Count total;
  Count available;  // the page cache counts as available
};
MachineMemory read_machine_memory();
Count page_cache_bytes();

// Counters that only rise. The times are sums over the cores that were asked for.
struct MachineCounters {
  std::int64_t cores = 0;  // how many of those the system lists
  Count idle_ns;
  Nanos stolen_ns = 0;  // a virtual machine's host ran something else
  Count reclaimed_pages;
};
MachineCounters read_machine_counters(const std::set<int>& cores);

}  // namespace tokdyno
