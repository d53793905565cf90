#pragma once

// Private to src/net.

#include <utility>  // Boost 1.81's Asio forgets it

#include <boost/asio/compose.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "base/time.hpp"

namespace tokdyno {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<Tcp, Executor>;

// A TCP stream that knows when the kernel received the bytes of its last read. TLS can sit on top of it.
class StampedSocket {
 public:
  using executor_type = Executor;
  using lowest_layer_type = Socket::lowest_layer_type;

  explicit StampedSocket(Socket socket) : socket_(std::move(socket)) {}

  // Asks for arrival stamps, and for small writes to go out at once. The socket must be open.
  void set_options();
  void close() {
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
  }

  Socket& socket() { return socket_; }
  executor_type get_executor() { return socket_.get_executor(); }
  lowest_layer_type& lowest_layer() { return socket_.lowest_layer(); }

  [[nodiscard]] Nanos arrived_at() const { return arrived_at_; }
  [[nodiscard]] Nanos read_at() const { return read_at_; }
  [[nodiscard]] bool stamped_by_kernel() const { return stamped_by_kernel_; }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return socket_.async_write_some(buffers, std::forward<Token>(token));
  }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    const asio::mutable_buffer buffer = *asio::buffer_sequence_begin(buffers);
    return asio::async_compose<Token, void(ErrorCode, std::size_t)>(Read{this, buffer}, token, socket_);
  }

 private:
  struct Read {
    StampedSocket* stream;
    asio::mutable_buffer buffer;

    template <class Self>
    void operator()(Self& self) {
      // TLS asks for an empty read to get a turn of the loop, and must not wait for data then.
      stream->socket_.async_wait(buffer.size() == 0 ? Socket::wait_write : Socket::wait_read, std::move(self));
    }

    template <class Self>
    void operator()(Self& self, ErrorCode error) {
      std::size_t size = 0;
      if (!error && buffer.size() > 0) size = stream->receive(buffer, error);
      if (error == asio::error::would_block) {
        (*this)(self);  // Waits for the socket again.
      } else {
        self.complete(error, size);
      }
    }
  };

  std::size_t receive(asio::mutable_buffer buffer, ErrorCode& error);

  Socket socket_;
  Nanos arrived_at_ = 0;
  Nanos read_at_ = 0;
  bool stamped_by_kernel_ = false;
};

}  // namespace tokdyno
