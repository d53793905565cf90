#pragma once

#include "kinds/eval/meter.hpp"

namespace tokdyno {

// "native" where the server takes tools and gives calls back, else "prompting".
std::string probe_tool_mode(const Metering& shared);

}  // namespace tokdyno
