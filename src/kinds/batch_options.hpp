#pragma once

#include "kinds/depth/measure.hpp"

namespace tokdyno {

// The flags of `tokdyno run`, as each kind's BatchStep gets them.
struct BatchOptions {
  Strings only;  // benchmarks; empty for those that each config asks for
  bool fresh = false;
  bool quick = false;
  DepthOptions depth;
};

}  // namespace tokdyno
