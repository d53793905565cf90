#pragma once

#include "eval/meter.hpp"
#include "measure/depth.hpp"

namespace tokdyno {

struct StageOptions {
  std::string speed_run;
  DepthOptions ladder;  // for measuring first
  Count context;        // of a server that does not say
  Count parallel;
  Count max_tokens;
  std::string tool_mode;  // in place of the probe's
  bool fresh = false;     // unfinished work is not taken up
};

// The room that a bare model file gets.
Room room_for_eval(const StageOptions& options);

// The engine, awake, with the speeds that its allowances are bought at. It measures them first where it must.
class Stage {
 public:
  Stage(Guard& guard, const Target& target, const StageOptions& options);

  EvalSettings settings;
  Strings departures;

  Recording& recording() { return *recording_; }
  [[nodiscard]] const Metering& metering() const { return *metering_; }
  [[nodiscard]] std::int64_t slots() const { return slots_; }
  // For unfinished work on this very engine, model and machine.
  [[nodiscard]] const Path& work_folder() const { return folder_; }
  // What was noted under this name for the work in that folder, else what `find` gives, which is then noted.
  json::value fixed(const std::string& name, const std::function<json::value()>& find);
  // After a fault: starts the engine again, or waits for a server to come back. Throws Abandoned if it does not.
  void recover();

 private:
  void open();
  Speeds choose_speeds();
  Speeds measure_speeds();
  void size_seats();

  Guard& guard_;
  const Target& target_;
  const StageOptions& options_;
  std::optional<Recording> recording_;
  Engine* engine_ = nullptr;
  Run identity_;
  Path folder_;
  std::int64_t slots_ = 1;
  std::optional<Seats> seats_;
  std::optional<Metering> metering_;
  std::mutex recovery_;
};

}  // namespace tokdyno
