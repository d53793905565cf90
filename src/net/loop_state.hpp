#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "net/loop.hpp"
#include "net/stamped_socket.hpp"

// Private to src/net: the only headers that show Asio types are this one and stamped_socket.hpp.
namespace tokdyno {

template <class T = void>
using Task = asio::awaitable<T, Executor>;
inline constexpr asio::use_awaitable_t<Executor> kAwait;
using Timer =
    asio::basic_waitable_timer<std::chrono::steady_clock, asio::wait_traits<std::chrono::steady_clock>, Executor>;

inline std::chrono::steady_clock::time_point to_time_point(Nanos time) {
  return std::chrono::steady_clock::time_point(std::chrono::nanoseconds(time));
}

// Lets a coroutine's exception leave Loop::run.
inline void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

struct Loop::State {
  // One check for each call in flight. A shared tick looks for silence, so that a read costs no timer.
  std::list<std::function<void(Nanos)>> watchers;
  std::map<std::string, std::vector<Tcp::endpoint>> addresses;
  std::optional<asio::ssl::context> tls;
  asio::io_context io{1};  // after what its pending coroutines refer to
  std::deque<std::function<void()>> when_idle;
  std::function<void()> on_tick;
  std::int64_t pending = 0;
  std::int64_t reads = 0;  // since the last tick
  Nanos tick_due = 0;
  Nanos nap = 0;
  bool may_nap = false;
};

}  // namespace tokdyno
