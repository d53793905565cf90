#pragma once

#include "figures/request.hpp"
#include "record/run.hpp"

namespace tokdyno {

// Checks that the chunks came when the model made them. Their times are set against the server's own clock, where it
// reports one, and otherwise against the run's shortest answers, whose first token no proxy can hold back for long.
// `requests` must have been sent one at a time.
Check check_server_timing(const Requests& requests, const Raw& raw);

}  // namespace tokdyno
