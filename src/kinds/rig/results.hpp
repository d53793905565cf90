#pragma once

#include "kinds/rig/tests.hpp"

namespace tokdyno {

// The rows of a rig run are DepthRows.

// The protocol of a test that Ollama ran, in place of llama-bench.
inline constexpr std::string_view kRigByOllama = "rig-ollama/1";

struct RigFindings {
  std::optional<json::object> result;  // what is sent to a board; null unless the run is valid
};
BOOST_DESCRIBE_STRUCT(RigFindings, (), (result))

struct RigSettings {
  RigTest test;
  // When the idle power was read.
  Count idle_from_ns;
  Count idle_to_ns;
};
BOOST_DESCRIBE_STRUCT(RigSettings, (), (test, idle_from_ns, idle_to_ns))

}  // namespace tokdyno
