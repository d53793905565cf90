#pragma once

#include "record/run.hpp"

// Whether something outside the engine slowed it. What a config does to itself is no disturbance.
namespace tokdyno {

// Shares of the watched time, from 0 to 1, that the engine lost.
struct LostTime {
  double to_other_processes = 0;
  double to_the_host = 0;  // of a virtual machine
  double to_others_memory = 0;
  double to_others_on_the_gpu = 0;
  double to_its_own_threads = 0;
  double to_its_own_paging = 0;

  [[nodiscard]] double to_outsiders() const {
    return to_other_processes + to_the_host + to_others_memory + to_others_on_the_gpu;
  }
};
LostTime lost_time(const Contention& seen);

// Whether outsiders cost the engine more than 5% of its time. Work that was not watched counts as undisturbed.
bool is_disturbed(const std::optional<Contention>& seen);
// Names the largest loss to outsiders, as in "other processes took its CPU cores for 45% of the time".
std::string describe_disturbance(const LostTime& lost);

// A request, a test of llama-bench or a level of a load test.
struct WatchedWork {
  std::string row;
  std::optional<Contention> seen;
  bool sent_again = false;
  bool loads_the_model = false;
};
std::vector<WatchedWork> watched_work(const Raw& raw);

// Fails where outsiders cost some row more than 5% of its time.
Check check_quiet_machine(const Run& run, const std::vector<WatchedWork>& work);
// Adds a warning where the config slowed itself, with too many threads or too little RAM.
void note_own_limits(const std::vector<WatchedWork>& work, std::vector<Check>& checks);

}  // namespace tokdyno
