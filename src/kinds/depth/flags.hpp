#pragma once

#include "kinds/depth/measure.hpp"

namespace tokdyno {

// The flags of the commands that run depth tests.
struct DepthFlags {
  DepthOptions depth;

  void add_to(CLI::App& app);
};

}  // namespace tokdyno
