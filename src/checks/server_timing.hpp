#pragma once

#include "figures/request.hpp"
#include "record/run.hpp"

namespace tokdyno {

// Whether the chunks came when the model made them. The witness is the server's own clock, where it reports one. Else
// it is the run's shortest answers, whose first token no proxy can hold back for long. `requests` went one at a time.
Check check_server_timing(const Requests& requests, const Raw& raw);

}  // namespace tokdyno
