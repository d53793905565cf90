#pragma once

#include "measure/conversation.hpp"

namespace tokdyno {

// Finds how much text makes a number of tokens, with no tokenizer of our own: by the server's, or else by what it
// counts for a tiny answer.
class Sizer {
 public:
  // Makes a request that holds about this many bytes of text.
  using Builder = std::function<Ask(std::size_t bytes)>;

  // Measures the request without text and with some.
  Sizer(Conversation& talk, const Builder& build);

  // The request's tokens without any text.
  [[nodiscard]] std::int64_t overhead() const { return overhead_; }
  // An estimate, which asks nothing.
  [[nodiscard]] std::size_t bytes_for(std::int64_t tokens) const;
  // The bytes that bring the whole request close to `tokens`; null if the server refuses so long a prompt.
  std::optional<std::size_t> fit(const Builder& build, std::int64_t tokens);

 private:
  Count measure(Ask ask);

  Conversation& talk_;
  std::int64_t overhead_ = 0;
  double bytes_per_token_ = 4.5;
  bool exact_ = false;  // the last count was the tokenizer's
  const Request* failure_ = nullptr;
};

}  // namespace tokdyno
