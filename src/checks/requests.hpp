#pragma once

// Checks on requests. A failure names the cause and the remedy.

#include "figures/request.hpp"
#include "record/run.hpp"

namespace tokdyno {

// Gives a failed request's cause and remedy: "the server sent nothing for 5 s. If it is only slow, raise --timeout."
std::string explain_failure(const Request& request);

// Counts `some` against `all`, as in "3 of 16 requests".
std::string share_of(const Requests& some, const Requests& all, std::string_view noun);

// The unknown verdict of the check `name`, for a run in which no request succeeded.
Check nothing_to_check(const char* name);

Check check_succeeded(const Requests& requests);
// Fails where the server gave no token counts, or counts that do not fit the text.
Check check_counts(const Requests& requests);
// Fails where the server truncated a prompt.
Check check_prompts_intact(const Requests& requests, const ServerInfo& server);
// Fails where an answer passed its token limit, and warns where the server cut one off below it.
Check check_cap(const Requests& requests);
// Fails where fewer than half of some row's answers can be timed.
Check check_answer_length(const Requests& requests);
// Fails where something buffered the answers, so that their times are not the model's.
Check check_streamed(const Requests& requests);
// Judges whether tokdyno read the streams so late that their times are in doubt.
Check check_client_lag(const Requests& requests);
// Tags the run where thinking stayed on.
Check check_thinking_off(const Requests& requests, Run& run);
// Warns where an answer looped or fell apart.
Check check_text(const Requests& requests);

}  // namespace tokdyno
