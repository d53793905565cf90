#pragma once

#include "kinds/rig/tests.hpp"

namespace tokdyno {

// What a person gives their agent. With several tests the agent picks; without a link it asks them to paste the result.
// It holds no text from any visitor.
std::string agent_prompt(const RigTests& tests, const std::string& board_url, const std::string& submit_url);

}  // namespace tokdyno
