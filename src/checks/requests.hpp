#pragma once

// Checks on requests. A failure names the cause and the remedy.

#include "figures/request.hpp"
#include "record/run.hpp"

namespace tokdyno {

// "the server sent nothing for 5 s. Raise --timeout if…"
std::string explain_failure(const Request& request);

// "3 of 16 requests".
std::string share_of(const Requests& some, const Requests& all, std::string_view noun);

Check check_succeeded(const Requests& requests);
Check check_counts(const Requests& requests);
Check check_prompts_intact(const Requests& requests, const ServerInfo& server);
Check check_cap(const Requests& requests);
// Fails where fewer than half of some row's answers can be timed.
Check check_answer_length(const Requests& requests);
Check check_streamed(const Requests& requests);
Check check_client_lag(const Requests& requests);
// Tags the run where thinking stayed on.
Check check_thinking_off(const Requests& requests, Run& run);
Check check_text(const Requests& requests);

}  // namespace tokdyno
