#pragma once

#include "record/run.hpp"

namespace tokdyno {

// Whether anyone else used the server during the timed requests: by its token counter, else its slots, else its queue.
// `sequential` says that we sent one request at a time, so that any wait in the queue was for someone else.
Check check_sole_client(const Raw& raw, bool sequential);

}  // namespace tokdyno
