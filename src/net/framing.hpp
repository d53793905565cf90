#pragma once

#include <functional>

#include "base/text.hpp"

namespace tokdyno {

enum class Framing { sse, ndjson };

// Cuts a byte stream into messages, the same however the bytes were split. Comments are dropped.
class Framer {
 public:
  static constexpr std::size_t kLongestMessage = std::size_t{1} << 20;
  using Handler = std::function<void(std::string_view message)>;

  Framer(Framing framing, Handler handler) : framing_(framing), handler_(std::move(handler)) {}

  // Passes each message that the bytes complete to the handler. Returns false once a message has passed the limit.
  [[nodiscard]] bool feed(std::string_view bytes);
  // Delivers a last message that lacks its line end.
  void finish();

 private:
  void take_line(std::string_view line);

  Framing framing_;
  Handler handler_;
  std::string partial_;
  std::string data_;
  bool after_cr_ = false;
};

}  // namespace tokdyno
