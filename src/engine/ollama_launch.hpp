#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

extern const EngineKind kOllama;
extern const Launcher kOllamaLauncher;

}  // namespace tokdyno
