#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

// Writes a single run as an object, unless `as_list` is set, and any other number of runs as a list.
std::string runs_as_json(const std::vector<Run>& runs, bool as_list);
int exit_status_of(const std::vector<Run>& runs);

// Makes one run of a target. A command may make several of each.
struct Measurement {
  std::function<Outcome(const Target&)> measure;
  std::function<bool(const Target&)> applies_to = nullptr;  // to every target by default
};
// Makes and reports the measurements of each target that `typed`, --model and --set stand for. Returns the exit status.
int measure_each(Guard& guard, const std::string& typed, Room room, bool json,
                 const std::vector<Measurement>& measurements);

// Prints each run as it ends, so that a later failure loses nothing.
class Reporter {
 public:
  Reporter(const Guard& guard, bool json, bool several) : guard_(guard), json_(json), several_(several) {}

  // Runs the measurements in turn until one is interrupted, and returns the exit status.
  int report(const std::vector<std::function<Outcome()>>& measurements);
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }

  // The next four are for a command that goes through its targets by itself.

  // Does a piece of work on the target of this name. If that fails, it says so and returns the reason.
  MaybeText attempt(const std::string& name, const std::function<void()>& work);
  void take(Outcome outcome);
  // Counts a run from before a resumption among the results.
  void recall(Run run) { runs_.push_back(std::move(run)); }
  // Prints the JSON, if that was asked for, and returns the exit status.
  [[nodiscard]] int finish() const;

  bool quiet = false;  // the command prints something else to standard output

 private:
  const Guard& guard_;
  bool json_;
  bool several_;
  bool failed_ = false;
  std::vector<Run> runs_;
};

}  // namespace tokdyno
