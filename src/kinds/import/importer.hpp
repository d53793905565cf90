#pragma once

#include "lab/lab.hpp"

namespace tokdyno {

struct Imported {
  Run run;
  bool known = false;  // the lab had it already
};

// Stores other tools' results as runs, one for each file.
class Importer {
 public:
  explicit Importer(const Lab& lab) : lab_(lab) {}

  // "-" is standard input. `model` names the model where the file does not.
  Imported import_file(const std::string& file, const std::string& model);

 private:
  void read_new_runs();

  Strings read_ids_;
  const Lab& lab_;
  std::map<std::string, std::string> known_;  // hash of the results -> run
};

}  // namespace tokdyno
