#include "net/framing.hpp"

#include <utility>

namespace tokdyno {

bool Framer::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const bool completes_a_crlf = after_cr_ && bytes.front() == '\n';
    after_cr_ = false;
    if (completes_a_crlf) {
      bytes.remove_prefix(1);
      continue;
    }
    std::string_view line = bytes.substr(0, bytes.find('\n'));
    line = line.substr(0, line.find('\r'));
    if (partial_.size() + data_.size() + line.size() > kLongestMessage) return false;
    if (line.size() == bytes.size()) {
      partial_ += line;
      break;
    }
    after_cr_ = bytes[line.size()] == '\r';
    bytes.remove_prefix(line.size() + 1);
    if (!partial_.empty()) {
      partial_ += line;
      line = partial_;
    }
    take_line(line);
    partial_.clear();
  }
  return true;
}

void Framer::finish() {
  const std::string last_line = std::exchange(partial_, {});
  take_line(last_line);
  take_line("");
}

void Framer::take_line(std::string_view line) {
  if (framing_ == Framing::ndjson) {
    if (!trim(line).empty()) handler_(line);
  } else if (line.starts_with("data:")) {
    if (!data_.empty()) data_ += '\n';
    data_ += trim(line.substr(5));
  } else if (line.starts_with("error:")) {
    // Not SSE, but llama-server reported faults so until late 2025.
    handler_("{\"error\":" + std::string(line.substr(6)) + "}");
  } else if (line.empty() && !data_.empty()) {
    handler_(data_);
    data_.clear();
  }
}

}  // namespace tokdyno
