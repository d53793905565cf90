#pragma once

#include "os/command.hpp"

namespace tokdyno {

// The folder in the user's cache that holds environments, adapters and data sets.
Path evals_folder();

// Python 3.12 with the packages of adapters/NAME.lock, built on first use.
class Python {
 public:
  explicit Python(const std::string& name);

  // Runs one of our adapters. It gets none of the user's variables.
  [[nodiscard]] Command command(const std::string& script, const Strings& arguments = {}) const;
  // The folders that an adapter needs to read, beyond the system's own folders.
  [[nodiscard]] std::vector<Path> folders() const;

 private:
  Path environment_;
};

}  // namespace tokdyno
