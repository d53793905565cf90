#pragma once

#include "kinds/tune/measure.hpp"
#include "kinds/tune/search_space.hpp"

namespace tokdyno {

struct Searched {
  std::deque<TuneTrial> trials;
  std::optional<Run> example;  // the latest trial's run, which describes the engine and the machine
  bool out_of_time = false;
};

// Makes the trials that `journal` lacks. `found` holds all that were made, even where it throws Interrupted.
void search_settings(Guard& guard, const Config& config, const std::vector<Dimension>& space,
                     const TuneOptions& options, const Path& journal, Searched& found);

}  // namespace tokdyno
