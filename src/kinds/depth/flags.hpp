#pragma once

#include "kinds/depth/measure.hpp"

namespace tokdyno {

// Of the commands that climb a ladder.
struct DepthFlags {
  DepthOptions depth;

  void add_to(CLI::App& app);
};

}  // namespace tokdyno
