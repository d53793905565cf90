#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

// For a config that gives its whole launch command.
extern const Launcher kCustomLauncher;

}  // namespace tokdyno
