#include "net/stamped_socket.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/files.hpp"

namespace tokdyno {
namespace {

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

}  // namespace

void keep_stamping_on() {
  static const Descriptor keeper = [] {
    Descriptor descriptor(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    switch_on(descriptor.get(), SOL_SOCKET, SO_TIMESTAMPNS);
    return descriptor;
  }();
}

void StampedSocket::set_options() {
  switch_on(socket_.native_handle(), SOL_SOCKET, SO_TIMESTAMPNS);
  switch_on(socket_.native_handle(), IPPROTO_TCP, TCP_NODELAY);
}

void StampedSocket::acknowledge_at_once() { switch_on(socket_.native_handle(), IPPROTO_TCP, TCP_QUICKACK); }

std::size_t StampedSocket::receive(asio::mutable_buffer buffer, ErrorCode& error) {
  iovec data{buffer.data(), buffer.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const auto size = recvmsg(socket_.native_handle(), &message, MSG_DONTWAIT);
  if (size <= 0) {
    error = size == 0 ? ErrorCode(asio::error::eof) : ErrorCode(errno, boost::system::system_category());
    return 0;
  }

  // The stamp is wall-clock, so only its age is used. Losing the core between the two clocks would shift the result.
  Nanos wall = 0;
  for (int attempt = 0; attempt < 4; ++attempt) {
    read_at_ = now();
    wall = wall_now();
    if (now() - read_at_ < 5 * kMicrosecond) break;
  }
  const Nanos previous = std::exchange(arrived_at_, read_at_);
  stamped_by_kernel_ = false;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_TIMESTAMPNS) {
    timespec stamp{};
    std::memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
    const Nanos arrived = read_at_ - (wall - (stamp.tv_sec * kSecond + stamp.tv_nsec));
    // Anything else means that the wall clock was set in between.
    stamped_by_kernel_ = arrived <= read_at_ + 5 * kMicrosecond && arrived >= previous - kMillisecond;
    // Two reads of one packet must agree on its time.
    if (stamped_by_kernel_) arrived_at_ = arrived - previous < kMicrosecond ? previous : arrived;
  }
  return static_cast<std::size_t>(size);
}

}  // namespace tokdyno
