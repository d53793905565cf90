#pragma once

#include "base/values.hpp"
#include "formats/json.hpp"

namespace tokdyno {

Strings schema_names();
// Made from the types that read and write the format, so it cannot fall behind them.
json::object schema_named(std::string_view name);

}  // namespace tokdyno
