#pragma once

#include <condition_variable>

#include "host/cpu_account.hpp"
#include "host/engine_processes.hpp"
#include "host/gpu_account.hpp"

namespace tokdyno {

// Records what could have slowed a local engine during one piece of work, such as a request. It reads the machine
// just before and just after the work. In between it reads only what would otherwise be lost, on a thread of its own.
class Witness {
 public:
  Witness(const Sensors& sensors, EngineRoot engine);

  // Tells the witness which processes are the engine's. Call it again when the engine has loaded a model, since its
  // processes change then.
  void follow_engine(EngineRoot engine);
  // Has the engine's threads read often, for a program that ends with its last piece of work.
  void expect_threads_to_end();

  void begin();
  Contention end();

  // Waits until other processes leave the machine alone, for at most `patience`.
  void await_quiet(Nanos patience);
  // For the terminal: the other process that is the likeliest cause of `seen`.
  MaybeText culprit(const Contention& seen);

 private:
  void find_processes();
  void read_in_between(const std::stop_token& stop);

  std::mutex mutex_;  // for all below
  std::condition_variable_any begun_;
  EngineRoot engine_;
  std::vector<int> pids_;
  Nanos search_due_ = 0;
  CpuAccount cpu_;
  GpuAccount gpu_;
  bool watching_ = false;
  bool threads_end_early_ = false;
  Nanos gpu_read_due_ = 0;
  std::jthread thread_;
};

}  // namespace tokdyno
