#pragma once

#include "command/flags.hpp"
#include "kinds/depth/flags.hpp"
#include "kinds/eval/metered_engine.hpp"

namespace tokdyno {

// The flags that `eval` and `meter` share.
struct MeterFlags : MeasureFlags {
  MeteringOptions metering;

  void add_all(CLI::App& app);
  Options settle();

 private:
  DepthFlags ladder_;
};

}  // namespace tokdyno
