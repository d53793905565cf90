#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include "os/user.hpp"

#include "base/hash.hpp"
#include "engine/stream.hpp"
#include "kinds/run_kind.hpp"
#include "os/files.hpp"

namespace tokdyno {

using testing::HasSubstr;
using testing::Not;

// Gives a recorder bytes at chosen times, as the network would.
class Feed {
 public:
  explicit Feed(const Dialect& dialect = kOpenAiDialect, int status = 200, std::int64_t max_tokens = 1024)
      : recorder_({.row = "default", .max_tokens = max_tokens}, dialect, 0, 60 * kSecond,
                  [this](Request&& request, Answer&& text) {
                    request_ = std::move(request);
                    answer = std::move(text);
                  }) {
    recorder_.on_sent(0);
    recorder_.on_head(status);
  }

  Answer answer;

  Feed& bytes(double ms, std::string_view text, Nanos lag = 0) {
    wanted_ = wanted_ && recorder_.on_body(text, {from_ms(ms), lag, true});
    return *this;
  }
  Feed& event(double ms, std::string_view json) { return bytes(ms, fmt::format("data: {}\n\n", json)); }
  Feed& delta(double ms, std::string_view field, std::string_view text) {
    return event(ms,
                 dump(json::object{{"choices", json::array{json::object{{"delta", json::object{{field, text}}}}}}}));
  }
  Feed& tokens(double first_ms, double gap_ms, int chunks, std::string_view text = " word",
               std::string_view field = "content") {
    for (int i = 0; i < chunks; ++i) delta(first_ms + i * gap_ms, field, text);
    return *this;
  }
  Request finish(double ms, std::int64_t completion_tokens, std::string_view reason = "stop") {
    event(
        ms,
        fmt::format(
            R"({{"choices":[{{"delta":{{}},"finish_reason":"{}"}}],"usage":{{"prompt_tokens":50,"completion_tokens":{}}}}})",
            reason, completion_tokens));
    return event(ms, "[DONE]").end();
  }
  Request end() {
    recorder_.on_end(NetFault::none, "");
    return request_;
  }

 private:
  StreamRecorder recorder_;
  Request request_;
  bool wanted_ = true;
};

inline Request good_request(double ttft = 100) { return Feed().tokens(ttft, 10, 64).finish(ttft + 631, 64); }

inline Run derived(const Raw& raw, Run run = {.kind = "chat"}) {
  derive(run, raw);
  return run;
}

inline Check check_named(const Run& run, std::string_view name) {
  const auto found = std::ranges::find(run.checks, name, &Check::name);
  return found != run.checks.end() ? *found : Check{.detail = "no such check"};
}

// `path` starts at the first row.
inline Figure figure_in(const Run& run, std::string_view path) { return number_at(run.results.to_json().at(0), path); }

template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const BadInput& error) {
    return error.what();
  }
  return "no refusal";
}

// A property test with a fixed seed.
template <class Property>
bool holds_always(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  return rc::check(property);
}

class TempFolder {
 public:
  TempFolder() { make_folder(path); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { fs::remove_all(path); }

  const Path path = fs::temp_directory_path() / ("tokdyno-test-" + random_hex(8));

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Path write(const std::string& name, std::string_view bytes) const {
    write_atomically(path / name, bytes);
    return path / name;
  }
};

}  // namespace tokdyno
