#pragma once

#include <optional>
#include <span>

#include "base/time.hpp"

namespace tokdyno {

// The socket calls that Asio does not offer. `socket` is Asio's native handle.

// The kernel stamps packets only while some socket asks for it, and it takes a moment to begin. This keeps it on.
void keep_stamping_on();
// Has the kernel note when each packet for this socket arrived.
void ask_for_arrival_stamps(int socket);
// Without this, a server that holds small writes until they are acknowledged would wait for our delayed ACK.
void acknowledge_at_once(int socket);

struct ReceivedBytes {
  std::size_t size = 0;  // 0 at the end of the stream, and on an error
  int system_error = 0;
  std::optional<Nanos> wall_stamp;  // when the last of them arrived, if the kernel says
};
// Reads the bytes that have arrived, with the time of their arrival. It never waits.
ReceivedBytes receive_with_stamp(int socket, std::span<char> buffer);

}  // namespace tokdyno
