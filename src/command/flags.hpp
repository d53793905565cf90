#pragma once

#include <CLI/CLI.hpp>

#include "measure/options.hpp"

namespace tokdyno {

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

// Refuses any other word, with a suggestion.
CLI::Validator one_of(const Strings& choices);
// Those that one_of gave it, if any.
Strings choices_of(const CLI::Option& option);

// As between(), for Option::transform. It also takes 32k.
CLI::Validator tokens_between(double least, double most);
// Refuses what is not a number between the bounds, in plain words.
CLI::Validator between(double least, double most);

}  // namespace tokdyno
