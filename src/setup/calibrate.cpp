#include "setup/calibrate.hpp"

#include "engine/connect.hpp"
#include "engine/stream.hpp"
#include "figures/request.hpp"
#include "os/console.hpp"
#include "os/interrupt.hpp"
#include "os/user.hpp"
#include "sim/scripted_server.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kCalibrationTokens = 40;

// The scripted server, on a thread of its own.
class Reference {
 public:
  explicit Reference(double gap_ms)
      : port_(start_scripted_server(loop_, "127.0.0.1", 0, {.gap_ms = gap_ms},
                                    [this](Served&& served) {
                                      truth_[std::string(text_at(served.body, "messages.0.content"))] =
                                          std::move(served);
                                    })),
        thread_([this] {
          try {
            loop_.run();
          } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the client's loop reports it
          }
        }) {}
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;
  ~Reference() { loop_.stop(); }

  [[nodiscard]] Url url() const { return {.host = "127.0.0.1", .port = port_}; }

  // Stops the server, and returns its true timings of each request, by the request's prompt.
  const std::map<std::string, Served>& finish() {
    loop_.stop();
    thread_.join();
    return truth_;
  }

 private:
  std::map<std::string, Served> truth_;
  Loop loop_;
  std::uint16_t port_;
  std::jthread thread_;
};

}  // namespace

Calibration calibrate(std::int64_t streams) {
  const std::int64_t files_needed = 2 * streams + 64;
  const auto files_allowed = raise_open_file_limit();
  if (files_allowed < files_needed)
    refuse("{} streams need {} open files. Raise the limit (ulimit -n).", streams, files_needed);
  // With many streams the gap between tokens grows, so that all of them together stay at this rate.
  constexpr double kMostTokensPerMs = 25.6;
  constexpr double kLeastGapMs = 10;
  Reference reference(std::max(kLeastGapMs, static_cast<double>(streams) / kMostTokensPerMs));
  const auto engine = connect_engine({.url = reference.url()});
  choose_model(*engine, "");

  const std::int64_t total = std::max<std::int64_t>(10, 4 * streams);
  std::int64_t started = 0;
  std::vector<Request> requests;
  Loop loop;
  loop.allow_naps();
  const std::function<void()> start_next = [&] {
    if (started == total) return;
    const std::string prompt = std::to_string(started);
    ++started;
    const HttpCall call = engine->call({.messages = {{"user", prompt}}, .max_tokens = kCalibrationTokens});
    const auto on_done = [&](Request&& request, Answer&& /*answer*/) {
      requests.push_back(std::move(request));
      loop.when_idle(start_next);
    };
    start_call(loop, call,
               std::make_shared<StreamRecorder>(Request{.label = prompt, .max_tokens = kCalibrationTokens},
                                                engine->dialect(), 0, call.silence, on_done));
  };
  loop.on_tick([&] { show_progress(fmt::format("Calibrating {}/{}", requests.size(), total)); });
  const Nanos cpu_before = thread_cpu_time();
  for (std::int64_t stream = 0; stream < streams; ++stream) loop.when_idle(start_next);
  loop.run();
  const Nanos cpu = thread_cpu_time() - cpu_before;
  show_progress("");

  const auto& truth = reference.finish();
  Values ttft_errors;
  Values tpot_errors;
  bool kernel_stamps = true;
  for (const Request& request : requests) {
    if (!request.ok() || !tpot_ms(request))
      fail("a calibration request failed: {}", request.ok() ? "it was read all at once" : request.error);
    const Served& real = truth.at(request.label);
    ttft_errors.push_back(std::abs(*ttft_ms(request) - to_ms(*real.ttft_ns)));
    const double real_tpot_ms = *divide(in_ms(real.decode_ns), *real.tokens - 1);
    tpot_errors.push_back(100 * std::abs(*tpot_ms(request) / real_tpot_ms - 1));
    kernel_stamps &= request.reads.kernel_stamps;
  }
  return {streams,
          total,
          kernel_stamps,
          spread_of(ttft_errors),
          spread_of(tpot_errors),
          divide(to_ms(cpu) * 1000, total * kCalibrationTokens)};
}

}  // namespace tokdyno
