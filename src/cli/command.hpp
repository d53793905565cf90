#pragma once

#include <CLI/CLI.hpp>

#include "eval/stage.hpp"
#include "measure/chat.hpp"
#include "measure/depth.hpp"

namespace tokdyno {

// A command adds its flags to `app`, and returns what to run once they are parsed. That returns the exit status.
using Action = std::function<int()>;
using Definition = Action(CLI::App& app);

Definition define_chat, define_depth, define_latency, define_load, define_compare, define_import, define_export,
    define_verify, define_run, define_list, define_show, define_init, define_doctor, define_calibrate, define_simulate,
    define_eval, define_meter, define_rank, define_site, define_rig, define_board, define_estimate, define_ab,
    define_quality, define_tune, define_pick;

// Of every command that uses a lab.
struct LabFlags {
  std::string lab;
  bool json = false;

  void add_to(CLI::App& app);
};

// Of every command that measures.
class MeasureFlags : public LabFlags {
 public:
  std::string target;
  Options options;

  void add_to(CLI::App& app);
  void add_target(CLI::App& app);
  // All of the above, and --model.
  void add_with_target(CLI::App& app);
  // For a command that ends well when its time is up. Call it before settle().
  Figure take_max_time() { return std::exchange(max_time_s_, std::nullopt); }
  // Reads the key and the extra fields, and starts the clock of --max-time.
  Options settle();

 private:
  double timeout_s_ = to_seconds(options.timeout);
  Figure max_time_s_;
  std::string key_file_;
  std::string extra_body_;
};

// Of the commands that climb a ladder.
struct DepthFlags {
  DepthOptions depth;

  void add_to(CLI::App& app);
};

// Of the commands that put a meter before the model.
struct MeterFlags : MeasureFlags {
  StageOptions stage;

  void add_all(CLI::App& app);
  Options settle();

 private:
  DepthFlags ladder_;
};

// Refuses what is not a number between the bounds, in plain words.
CLI::Validator between(double least, double most);

// One run is an object; several are a list.
std::string runs_as_json(const std::vector<Run>& runs, bool as_list);
int exit_status_of(const std::vector<Run>& runs);

// Prints each run as it ends, so that a later failure loses nothing.
class Reporter {
 public:
  Reporter(const Guard& guard, bool json, bool several) : guard_(guard), json_(json), several_(several) {}

  // Runs the measurements in turn until one is interrupted, and returns the exit status.
  int report(const std::vector<std::function<Outcome()>>& measurements);
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }

  bool quiet = false;  // the command prints something else to standard output

 private:
  void take(Outcome outcome);

  const Guard& guard_;
  bool json_;
  bool several_;
  bool failed_ = false;
  std::vector<Run> runs_;
};

}  // namespace tokdyno
