#pragma once

#include "os/machine.hpp"
#include "os/process_info.hpp"
#include "record/raw.hpp"

namespace tokdyno {

// Adds up what an engine's threads did, and what else ran on their cores. For one thread at a time.
class CpuAccount {
 public:
  // Begins a new account, with every total at zero.
  void open(const std::vector<int>& engine_pids);
  // A thread's waits are lost when it ends. For an engine whose threads come and go, call this often.
  void read_threads();
  // Returns the totals since open(). A process that is not in `engine_pids` counts as another's, and one that is new
  // counts from its start.
  [[nodiscard]] Contention close(const std::vector<int>& engine_pids);
  // Whether much of the engine's work, at the last close(), was done by threads that were not seen.
  [[nodiscard]] bool missed_threads() const {
    return engine_cpu_ > 2 * kMillisecond && 4 * seen_.ran < 3 * engine_cpu_;
  }

 private:
  struct ProcessTotals {
    Nanos cpu = 0;
    std::int64_t major_faults = 0;
  };
  struct MachineTotals : MachineCounters {
    Nanos at = 0;
    Nanos own_cpu = 0;  // tokdyno's
  };

  [[nodiscard]] MachineTotals read_machine() const;

  std::vector<int> pids_;
  std::set<int> cores_;
  std::map<int, ThreadTimes> threads_;  // each as last read
  std::map<int, ProcessTotals> processes_;
  MachineTotals opened_;
  // Since open():
  ThreadTimes seen_;
  Nanos engine_cpu_ = 0;
  std::int64_t major_faults_ = 0;
};

// The other process that uses the most CPU over the next `time`, and the cores' worth that all others use.
struct CpuUsers {
  MaybeText busiest;  // "make (process 1234)"
  double cores = 0;
};
CpuUsers watch_other_processes(const std::vector<int>& engine_pids, Nanos time);

}  // namespace tokdyno
