#include "os/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "os/descriptor.hpp"

namespace tokdyno {
namespace {

void switch_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

}  // namespace

void keep_stamping_on() {
  static const Descriptor keeper = [] {
    Descriptor descriptor(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ask_for_arrival_stamps(descriptor.get());
    return descriptor;
  }();
}

void ask_for_arrival_stamps(int socket) { switch_on(socket, SOL_SOCKET, SO_TIMESTAMPNS); }

void acknowledge_at_once(int socket) { switch_on(socket, IPPROTO_TCP, TCP_QUICKACK); }

ReceivedBytes receive_with_stamp(int socket, std::span<char> buffer) {
  iovec data{buffer.data(), buffer.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const auto size = recvmsg(socket, &message, MSG_DONTWAIT);
  if (size < 0) return {.system_error = errno};

  ReceivedBytes received{.size = static_cast<std::size_t>(size)};
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_type == SCM_TIMESTAMPNS) {
    timespec stamp{};
    std::memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
    received.wall_stamp = stamp.tv_sec * kSecond + stamp.tv_nsec;
  }
  return received;
}

}  // namespace tokdyno
