#include "measure/conversation.hpp"

#include <fstream>

#include "checks/requests.hpp"
#include "engine/openai.hpp"
#include "figures/cache.hpp"
#include "figures/text_traits.hpp"
#include "measure/prose.hpp"

namespace tokdyno {
namespace {

// The kernel completes a connection before the server accepts it. This keeps the accepting out of the timing.
constexpr Nanos kSettle = 3 * kMillisecond;
// Some caches work in blocks of 128 tokens, so the probe must be longer than that.
constexpr std::size_t kProbeBytes = 760;

std::string_view describe_thinking(Thinking thinking) {
  if (thinking == Thinking::as_served) return "as served";
  return thinking == Thinking::off ? "off" : "lowest";
}

bool quotes_prompt(std::string_view error, const Ask& ask) {
  constexpr std::size_t kQuote = 16;
  for (const Message& message : ask.messages) {
    // The last line is the prompt's own text, whatever unique opening was put before it.
    const std::string_view last_line = split(message.content, '\n').back();
    if (last_line.size() >= 4 && contains(error, last_line)) return true;
  }
  for (std::size_t at = 0; at + kQuote <= error.size(); at += 4) {
    for (const Message& message : ask.messages) {
      if (contains(message.content, error.substr(at, kQuote))) return true;
    }
  }
  return false;
}

}  // namespace

std::string unique_opening() { return random_hex(8) + " (a request id: ignore it)\n\n"; }

bool is_slow_failure(const Request& request) {
  return request.fault == Fault::silent || request.fault == Fault::endless ||
         (request.fault == Fault::unreachable && request.total_ns > kSecond);
}

Conversation::Conversation(Recording& recording, Engine& engine)
    : pace(recording.clock()), repeats(recording), recording_(recording), engine_(engine) {}

Ask Conversation::completed(Ask ask) const {
  ask.thinking = thinking;
  if (context) ask.context = context;
  ask.extra = recording_.options().extra_body;
  return ask;
}

Ask Conversation::cold(Ask ask) const {
  ask.use_cache = false;
  if (!engine_.info.cache_switch) ask.messages.front().content.insert(0, unique_opening());
  return ask;
}

void Conversation::begin(Loop& loop, const Ask& ask, Request about, Nanos settle,
                         std::function<void(Request&, Answer&&)> done) {
  about.max_tokens = ask.max_tokens;
  std::int64_t least = 0;
  for (const Message& message : ask.messages) {
    about.prompt_bytes += std::ssize(message.content);
    least += least_tokens(message.content);
  }
  about.least_prompt_tokens = std::max(about.least_prompt_tokens, least);
  HttpCall call = engine_.call(completed(ask));
  call.settle = settle;
  if (about.planned_ns) call.send_at = recording_.origin() + *about.planned_ns;
  auto file_request = [this, then = std::move(done)](Request&& request, Answer&& answer) {
    // A proxy may answer the first request itself, while the model loads.
    if (request.ok() && request.label != "wake") recording_.note_answering_model(answer.model);
    recording_.raw.requests.push_back(std::move(request));
    then(recording_.raw.requests.back(), std::move(answer));
  };
  auto recorder = std::make_shared<StreamRecorder>(std::move(about), engine_.dialect(), recording_.origin(),
                                                   call.silence, std::move(file_request));
  start_call(loop, std::move(call), recorder);
}

void Conversation::start(Loop& loop, const Ask& ask, Request about, std::function<void(Request&, Answer&&)> done) {
  begin(loop, ask, std::move(about), 0, std::move(done));
}

Request& Conversation::send(const Ask& ask, Request about) {
  Request& request = exchange(ask, std::move(about));
  pace.note(request);
  return request;
}

Request& Conversation::measure(const std::function<Ask()>& make_ask, const Request& about) {
  while (true) {
    Request& request = exchange(make_ask(), about);
    if (!request.ok() || !repeats.wanted(request.machine)) {
      pace.note(request);
      return request;
    }
    request.sent_again = true;
  }
}

Request& Conversation::exchange(const Ask& ask, Request about) {
  if (about.row != kWarmUp && about.row != kCacheProbe) {
    about.expected_prompt_tokens = count_prompt(ask);
    recording_.end_warm_up();
  }
  about.before = activity_;
  Witness* witness = recording_.witness();
  if (witness != nullptr) witness->begin();
  Loop loop;
  begin(loop, ask, std::move(about), kSettle,
        [&](Request& /*request*/, Answer&& answer) { last_answer = std::move(answer); });
  loop.on_tick([&] { pace.show(); });
  loop.run();

  Request& request = recording_.raw.requests.back();
  if (witness != nullptr) request.machine = witness->end();
  keep_private(ask, request, last_answer);
  judge_failure(request);
  request.after = read_counters();
  return request;
}

void Conversation::keep_private(const Ask& ask, Request& request, const Answer& answer) {
  const json::object line{{"row", request.row},          {"label", request.label}, {"messages", encode(ask.messages)},
                          {"thinking", answer.thinking}, {"answer", answer.text},  {"error", request.error}};
  // A transcript is a convenience: a full disk is reported when the run itself is stored.
  std::ofstream(recording_.private_file("transcript.jsonl"), std::ios::app) << dump(line) << '\n';

  const std::string text = answer.thinking + answer.text;
  request.degenerate = is_degenerate(text);
  if (request.degenerate && !prompts_are_private) request.sample = excerpt(tail_of(text, 100));
  if (prompts_are_private && quotes_prompt(request.error, ask))
    request.error = "the server's message quotes the prompt, so it is in the run's private folder";
}

void Conversation::judge_failure(const Request& request) {
  if (!request.ok()) recording_.require_engine_alive();
  slow_failures_ = is_slow_failure(request) ? slow_failures_ + 1 : 0;
  if (slow_failures_ == 2)
    throw Abandoned("Two requests in a row failed, the last because " + explain_failure(request));
}

bool Conversation::drop_refused_field(const Request& request, const Ask& ask) {
  if (request.http_status != 400 && request.http_status != 422) return false;
  const json::object sent = parse_json(engine_.call(completed(ask)).body, "the request").as_object();
  for (const char* field : kOptionalFields) {
    if (!sent.contains(field) || !contains(request.error, field) ||
        std::ranges::count(engine_.info.refused_fields, field) > 0)
      continue;
    engine_.info.refused_fields.emplace_back(field);
    return true;
  }
  return false;
}

void Conversation::wake(Ask like) {
  like.messages = {{"user", "Name the planets, with one fact about each."}};
  like.max_tokens = 16;
  // Sends the request again for as long as the server refuses a field that can be left out, or needs another dialect.
  const auto send_until_accepted = [&]() -> const Request& {
    while (true) {
      const Ask ask = cold(like);
      const Request& request = send(ask, {.row = std::string(kWarmUp), .label = "wake"});
      if (!drop_refused_field(request, ask) && !engine_.falls_back_after(request)) return request;
      recording_.raw.requests.pop_back();
    }
  };
  pace.begin_phase("Waking the model", 0);
  const Request& first = send_until_accepted();
  const std::string url = engine_.endpoint().url.text();
  if (first.http_status == 401 || first.http_status == 403) {
    refuse("{} needs the right API key: {}. Put it in TOKDYNO_API_KEY, or give --api-key-file.", url, first.error);
  }
  if (first.http_status == 404)
    refuse("{} does not serve chat with the model '{}': {}.", url, engine_.info.model, first.error);
  if (recording_.run.launch && first.http_status >= 500)
    throw Abandoned("The engine could not load the model: " + explain_failure(first));
  if (recording_.run.launch && first.server.load_ns)
    *recording_.run.launch->load_s += to_seconds(*first.server.load_ns);
  engine_.note_fingerprint(last_answer.fingerprint);
  recording_.refresh_server();

  if (thinking == Thinking::off && first.first_thinking_ns && engine_.has_thinking_levels()) {
    thinking = Thinking::lowest;
    const Request& second = send_until_accepted();
    if (!second.ok()) {
      thinking = Thinking::off;
      recording_.raw.requests.pop_back();
    }
  }
  recording_.run.settings["thinking"] = describe_thinking(thinking);
  if (!engine_.info.refused_fields.empty()) {
    recording_.run.departures.push_back("the server refused " + join(engine_.info.refused_fields, ", "));
    recording_.run.settings["refused_fields"] = encode(engine_.info.refused_fields);
  }
}

void Conversation::probe_cache(Ask like) {
  like.max_tokens = 4;
  const auto probe = [&](const std::string& text, const char* label) -> const Request& {
    like.messages = {{"user", text}};
    return send(like, {.row = std::string(kCacheProbe), .label = label});
  };
  // The text is new throughout, so that it is cold even for a cache that a unique opening does not defeat.
  const auto new_text = [] { return unique_opening() + prose(kProbeBytes, static_cast<std::uint64_t>(wall_now())); };
  pace.begin_phase("Probing the cache", 0);
  const std::string text = new_text();
  const Count shared = probe(text, "new").server.cached_tokens;
  const Count cached_on_repeat = probe(text, "repeat").server.cached_tokens;
  const bool counts_show_a_hit = cached_on_repeat && (!shared || *cached_on_repeat > *shared);
  // Otherwise only timing can show a hit, and that takes a second new prompt.
  if (!counts_show_a_hit) probe(new_text(), "new");
  if (!engine_.info.cache_switch) return;

  // A proxy may strip the switch, and an imitator may ignore it. So the latest prompt is sent once more with it off.
  like.use_cache = false;
  const Request& switched_off = send(like, {.row = std::string(kCacheProbe), .label = std::string(kSwitchedOff)});
  if (!CacheEvidence(engine_.info, recording_.raw).proves_it_cold(switched_off)) engine_.distrust_cache_switch();
}

}  // namespace tokdyno
