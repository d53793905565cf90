#include "net/stamped_socket.hpp"

#include "os/socket.hpp"
#include "os/time.hpp"

namespace tokdyno {

void StampedSocket::set_options() {
  ask_for_arrival_stamps(socket_.native_handle());
  ErrorCode ignored;
  std::ignore = socket_.set_option(Tcp::no_delay(true), ignored);
}

std::size_t StampedSocket::receive(asio::mutable_buffer buffer, ErrorCode& error) {
  const ReceivedBytes received =
      receive_with_stamp(socket_.native_handle(), {static_cast<char*>(buffer.data()), buffer.size()});
  if (received.system_error != 0) {
    error = ErrorCode(received.system_error, boost::system::system_category());
    return 0;
  }
  if (received.size == 0) {
    error = asio::error::eof;
    return 0;
  }

  // The stamp is wall-clock, so only its age is used. Losing the core between the two clocks would shift the result.
  Nanos wall = 0;
  for (int attempt = 0; attempt < 4; ++attempt) {
    read_at_ = now();
    wall = wall_now();
    if (now() - read_at_ < 5 * kMicrosecond) break;
  }
  const Nanos previous = arrived_at_;
  arrived_at_ = read_at_;
  stamped_by_kernel_ = false;
  if (received.wall_stamp) {
    const Nanos arrived = read_at_ - (wall - *received.wall_stamp);
    // Anything else means that the wall clock was set in between.
    stamped_by_kernel_ = arrived <= read_at_ + 5 * kMicrosecond && arrived >= previous - kMillisecond;
    // Two reads of one packet must agree on its time.
    if (stamped_by_kernel_) arrived_at_ = arrived - previous < kMicrosecond ? previous : arrived;
  }
  return received.size;
}

}  // namespace tokdyno
