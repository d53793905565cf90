#pragma once

#include "record/run.hpp"

namespace tokdyno {

void derive_import(Run& run, const Raw& raw);

}  // namespace tokdyno
