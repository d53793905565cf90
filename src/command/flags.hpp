#pragma once

#include <CLI/CLI.hpp>

#include "measure/options.hpp"

namespace tokdyno {

// The flags of every command that uses a lab.
struct LabFlags {
  std::string lab;
  bool json = false;

  void add_to(CLI::App& app);
};

// The flags of every command that measures.
class MeasureFlags : public LabFlags {
 public:
  std::string target;
  Options options;

  void add_to(CLI::App& app);
  void add_target(CLI::App& app);
  // Adds --model and --set.
  void add_choices(CLI::App& app);
  void add_set(CLI::App& app);
  // Adds what add_to(), add_target() and add_choices() add.
  void add_with_target(CLI::App& app);
  // Hands --max-time to a command that ends by itself when its time is up. Call it before settle().
  Figure take_max_time() { return std::exchange(max_time_s_, std::nullopt); }
  // Reads the key and the extra fields, and starts the clock of --max-time.
  Options settle();

 private:
  double timeout_s_ = to_seconds(options.timeout);
  Figure max_time_s_;
  std::string key_file_;
  std::string extra_body_;
};

// Refuses a word that is not among the choices, with a suggestion.
CLI::Validator one_of(const Strings& choices);
// Returns the choices that one_of() gave an option, if any.
Strings choices_of(const CLI::Option& option);

// Checks a count of tokens as between() does, and reads "32k" as 32768. It is for Option::transform.
CLI::Validator tokens_between(double least, double most);
// Refuses what is not a number between the bounds, in plain words.
CLI::Validator between(double least, double most);

}  // namespace tokdyno
