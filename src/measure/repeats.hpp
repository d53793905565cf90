#pragma once

#include "measure/recording.hpp"

namespace tokdyno {

// Decides, for one run, whether a measurement that something else disturbed is made again.
class Repeats {
 public:
  explicit Repeats(Recording& recording) : recording_(recording) {}

  // Call it once after each try. Where it returns true, it has said why, and has waited for the machine to calm.
  bool wanted(const std::optional<Contention>& seen);
  // For a measurement that is never repeated: says who disturbed it, if anyone did.
  void name_culprit(const std::optional<Contention>& seen);

 private:
  void report(const Contention& seen, std::string_view outcome);

  Recording& recording_;
  int sound_ = 0;
  int repeated_ = 0;
  int in_a_row_ = 0;
  bool given_up_ = false;
};

}  // namespace tokdyno
