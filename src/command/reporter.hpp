#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

// Writes a single run as an object, unless `as_list` is set, and any other number of runs as a list.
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
