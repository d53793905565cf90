#include "net/server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "net/loop_state.hpp"

namespace tokdyno {
namespace {

namespace http = boost::beast::http;
using Acceptor = asio::basic_socket_acceptor<Tcp, Executor>;

constexpr std::int64_t kLargestRequest = 32 * kMiB;
constexpr std::int64_t kLargestBacklog = 64 * kMiB;

// One client. It lives for as long as a request is being read, a handler keeps its reply, or bytes wait to be sent.
class Peer final : public Reply, public std::enable_shared_from_this<Peer> {
 public:
  Peer(Socket socket, const RequestHandler& handler) : stream_(std::move(socket)), handler_(handler) {
    stream_.set_options();
    stream_.socket().non_blocking(true);
  }

  void serve_next() { asio::co_spawn(stream_.get_executor(), serve(shared_from_this()), rethrow); }

  void send(int status, std::string_view content_type, std::string_view body) override {
    raw(fmt::format("{}Content-Length: {}\r\n\r\n{}", head(status, content_type), body.size(), body));
    if (keep_alive_) serve_next();
  }

  void begin(std::string_view content_type) override {
    raw(head(200, content_type) + "Transfer-Encoding: chunked\r\n\r\n");
  }

  Nanos chunk(std::string_view bytes) override {
    const std::string framed = fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
    const Nanos time = now();
    raw(framed);
    return time;
  }

  void end() override {
    raw("0\r\n\r\n");
    if (keep_alive_) serve_next();
  }

  void raw(std::string_view bytes) override {
    ErrorCode error;
    if (!draining_ && open_) bytes.remove_prefix(stream_.socket().write_some(asio::buffer(bytes), error));
    open_ = open_ && (!error || error == asio::error::would_block) && std::ssize(backlog_) < kLargestBacklog;
    if (bytes.empty() || !open_) return;
    backlog_ += bytes;
    if (!std::exchange(draining_, true)) asio::co_spawn(stream_.get_executor(), drain(shared_from_this()), rethrow);
  }

  [[nodiscard]] bool open() const override { return open_; }

 private:
  static std::string head(int status, std::string_view content_type) {
    const auto reason = http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
    return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n", status, std::string(reason), content_type);
  }

  static Task<> serve(std::shared_ptr<Peer> self) {
    http::request_parser<http::string_body> parser;
    parser.eager(true);
    parser.body_limit(kLargestRequest);
    auto& buffer = self->buffer_;
    for (ErrorCode error = http::error::need_more; !parser.is_done();) {
      if (buffer.size() > 0) buffer.consume(parser.put(buffer.data(), error));
      if (error && error != http::error::need_more) {
        self->keep_alive_ = false;
        co_return self->send(error == http::error::body_limit ? 413 : 400, "text/plain", error.message());
      }
      if (parser.is_done() || (!error && buffer.size() > 0)) continue;
      buffer.commit(co_await self->stream_.async_read_some(buffer.prepare(8192), asio::redirect_error(kAwait, error)));
      if (error || std::ssize(buffer) > kMiB) co_return;
    }
    auto& message = parser.get();
    self->keep_alive_ = message.keep_alive();
    self->handler_({.method = std::string(message.method_string()),
                    .target = std::string(message.target()),
                    .authorization = std::string(message[http::field::authorization]),
                    .body = std::move(message.body()),
                    .arrived_at = self->stream_.arrived_at()},
                   self);
  }

  static Task<> drain(std::shared_ptr<Peer> self) {
    while (self->open_ && !self->backlog_.empty()) {
      const std::string bytes = std::exchange(self->backlog_, {});
      ErrorCode error;
      co_await asio::async_write(self->stream_, asio::buffer(bytes), asio::redirect_error(kAwait, error));
      if (error) self->open_ = false;
    }
    self->draining_ = false;
  }

  StampedSocket stream_;
  const RequestHandler& handler_;
  boost::beast::flat_buffer buffer_;
  std::string backlog_;
  bool keep_alive_ = false;
  bool draining_ = false;
  bool open_ = true;
};

Acceptor bind_to(const Executor& executor, const std::string& address, std::uint16_t port) {
  try {
    return {executor, Tcp::endpoint(asio::ip::make_address(address), port)};
  } catch (const boost::system::system_error& error) {
    refuse("cannot listen on port {} of {}: {}", port, address, error.code().message());
  }
}

Task<> accept_forever(Acceptor acceptor, RequestHandler handler) {
  while (true) {
    ErrorCode error;
    Socket socket(acceptor.get_executor());
    co_await acceptor.async_accept(socket, asio::redirect_error(kAwait, error));
    if (!error) {
      std::make_shared<Peer>(std::move(socket), handler)->serve_next();
    } else {  // out of descriptors, until some client leaves
      Timer pause(acceptor.get_executor(), std::chrono::milliseconds(10));
      co_await pause.async_wait(kAwait);
    }
  }
}

}  // namespace

std::uint16_t listen(Loop& loop, const std::string& address, std::uint16_t port, RequestHandler handler) {
  Acceptor acceptor = bind_to(loop.state().io.get_executor(), address, port);
  const std::uint16_t bound = acceptor.local_endpoint().port();
  ++loop.state().pending;
  asio::co_spawn(loop.state().io, accept_forever(std::move(acceptor), std::move(handler)), rethrow);
  return bound;
}

std::uint16_t free_port() {
  asio::io_context io;
  return bind_to(io.get_executor(), "127.0.0.1", 0).local_endpoint().port();
}

}  // namespace tokdyno
