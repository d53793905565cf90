#pragma once

#include "os/descriptor.hpp"

namespace tokdyno {

// A board that is killed leaves its latest changes in a write-ahead log, FILE-wal. If another copy is then put in
// FILE's place, SQLite lays that log over it, and corrupts it. This refuses such a pair, and changes neither.
// `thorough` reads the whole database, and is only for a board that nothing is serving.
void refuse_stale_log(const Path& file, bool thorough);

}  // namespace tokdyno
