#pragma once

#include "base/values.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// /sys, or the tree that TOKDYNO_SYSFS names.
Path sysfs();
// Returns the number after `label` at the start of a line, in a file such as /proc/meminfo. A number that has a unit is
// converted to bytes.
Count labelled_number(std::string_view text, std::string_view label);

}  // namespace tokdyno
