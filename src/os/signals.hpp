#pragma once

namespace tokdyno {

// Calls `handler` on Ctrl-C and on any other request to end. The handler runs inside a signal, so it may do very
// little. A closed pipe and an over-long file become ordinary write errors.
void handle_stop_requests(void (*handler)());
// For a process that must finish its job whoever asks it to end.
void ignore_stop_requests();

}  // namespace tokdyno
