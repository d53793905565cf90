#pragma once

#include "kinds/rig/tests.hpp"

namespace tokdyno {

// Writes the prompt that a person gives their agent. With several tests, the agent picks one. Without a `submit_url`,
// the agent asks the person to paste the result. The prompt holds no text from any visitor.
std::string agent_prompt(const RigTests& tests, const std::string& board_url, const std::string& submit_url);

}  // namespace tokdyno
