#pragma once

#include "engine/engine.hpp"

namespace tokdyno {

// Asks the server again, and says how it differs from `engine.info`: "the server changed its model". Returns null if
// the server is the same, or does not answer. It makes a connection of its own, so other threads may go on using
// `engine`.
MaybeText find_server_change(const Engine& engine);

}  // namespace tokdyno
