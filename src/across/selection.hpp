#pragma once

#include "across/compare.hpp"
#include "across/entries.hpp"
#include "lab/lab.hpp"

namespace tokdyno {

struct Selection {
  std::vector<Side> sides;
  std::vector<Run> evidence;  // the lab's quality runs and evals, which may be of a side's weights
};
// A name is a run's id, or anything that tokdyno prints for a config or a model, which stands for its latest pooled
// runs. With no names, every config and model of the lab that has a speed is a side.
Selection select_sides(const Lab& lab, const Strings& names);

// Gives an entry whose config file has been renamed the new name.
void follow_renamed_configs(std::vector<Entry>& entries, const Lab& lab);

}  // namespace tokdyno
