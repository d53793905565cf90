#pragma once

#include "lab/lab.hpp"

namespace tokdyno {

// Moves runs and config files into the lab's .trash/, which git ignores, as one removal.
void move_to_trash(const Lab& lab, const Strings& run_ids, const std::vector<Path>& configs);
// Puts the latest removal back, and returns the names of what it held. It refuses to replace anything.
Strings undo_last_removal(const Lab& lab);

// Adds runs to the list `withhold` of the lab's tokdyno.toml, or takes them off it. The rest of the file stays as it
// is.
void set_withheld(const Lab& lab, const Strings& run_ids, bool is_withheld);

}  // namespace tokdyno
