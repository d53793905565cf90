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

// The engine, awake, with the speeds that its allowances are bought at. It measures them first where it must.
class MeteredEngine {
 public:
  // Where some of `plans` has unfinished work on this very engine, model and machine, its speeds are kept.
  MeteredEngine(Guard& guard, const Target& target, const MeteringOptions& options,
                const std::vector<BenchmarkPlan>& plans = {});

  EvalSettings settings;
  Strings departures;

  Recording& recording() { return *recording_; }
  [[nodiscard]] const Metering& metering() const { return *metering_; }
  [[nodiscard]] std::int64_t slots() const { return slots_; }
  // For the unfinished work of each plan.
  [[nodiscard]] const std::vector<Path>& work_folders() const { return folders_; }
  // After a fault: starts the engine again, or waits for a server to come back. Throws Abandoned if it does not.
  void recover();

 private:
  void open();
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
