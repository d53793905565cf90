#pragma once

#include "kinds/depth/measure.hpp"
#include "kinds/eval/meter.hpp"

namespace tokdyno {

struct MeteringOptions {
  std::string speed_run;
  DepthOptions ladder;  // for measuring first
  Count context;        // of a server that does not say
  Count parallel;
  Count max_tokens;
  std::string tool_mode;  // in place of the probe's
  bool fresh = false;     // unfinished work is not taken up
};

// The room that a bare model file gets.
Room room_for_eval(const MeteringOptions& options);

// A running engine, with all that its meters need: the speeds that set the allowances, and the budget of its cache.
// The constructor measures the speeds first if the lab has none for this config.
class MeteredEngine {
 public:
  // If one of `plans` has unfinished work on this very engine, model and machine, the speeds of that work are used.
  MeteredEngine(Guard& guard, const Target& target, const MeteringOptions& options,
                const std::vector<BenchmarkPlan>& plans = {});

  EvalSettings settings;
  Strings departures;

  Recording& recording() { return *recording_; }
  [[nodiscard]] const Metering& metering() const { return *metering_; }
  [[nodiscard]] std::int64_t slots() const { return slots_; }
  // The folder that holds the unfinished work of each plan, in the order of the plans.
  [[nodiscard]] const std::vector<Path>& work_folders() const { return folders_; }
  // After a fault: starts the engine again, or waits for a server to come back. Throws Abandoned if it does not.
  void recover();

 private:
  void start_engine();
  std::optional<Speeds> find_work(const std::vector<BenchmarkPlan>& plans, const std::string& speed_run);
  Path claim_work_folder(const std::string& conditions, const BenchmarkPlan& plan);
  Speeds choose_speeds();
  Speeds measure_speeds();
  void size_cache_budget();

  Guard& guard_;
  const Target& target_;
  const MeteringOptions& options_;
  std::optional<Recording> recording_;
  Engine* engine_ = nullptr;
  Run identity_;
  std::vector<Path> folders_;
  std::vector<Descriptor> folder_locks_;
  std::int64_t slots_ = 1;
  std::optional<CacheBudget> cache_budget_;
  std::optional<Metering> metering_;
  std::mutex recovery_;
};

}  // namespace tokdyno
