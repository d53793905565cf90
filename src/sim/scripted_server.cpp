#include "sim/scripted_server.hpp"

#include <deque>
#include <random>

#include "net/server.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kPromptsRemembered = 4;
constexpr std::size_t kPromptsRememberedWithoutOpening = 64;

// Makes a word of four hexadecimal digits. The factor is odd, so no word repeats within 65,536 tokens.
std::string varied_word(std::int64_t token_number) { return fmt::format(" {:04x}", token_number * 40503 % 65536); }

std::string event_of(std::string_view choices, std::string_view more = "") {
  return fmt::format(R"(data: {{"id":"chatcmpl-scripted","object":"chat.completion.chunk","created":1700000000,)"
                     R"("model":"scripted","system_fingerprint":"tokdyno","choices":[{}]{}}})"
                     "\n\n",
                     choices, more);
}

std::string delta_of(std::string_view delta, std::string_view finish_reason = "null") {
  return event_of(fmt::format(R"({{"index":0,"delta":{{{}}},"finish_reason":{}}})", delta, finish_reason));
}

// One streamed answer. The timer of its next step owns it, so it is destroyed when no step is scheduled.
class ScriptedStream : public std::enable_shared_from_this<ScriptedStream> {
 public:
  Loop* loop = nullptr;
  const ServedLog* log = nullptr;
  std::shared_ptr<const Script> script;
  std::shared_ptr<Reply> reply;
  Served served;
  Nanos arrived_at = 0;
  std::int64_t limit = 0;
  std::int64_t prompt_tokens = 0;
  std::int64_t cached_tokens = 0;
  double luck = 1;  // all of this request's times are multiplied by it

  void start() {
    reply->begin("text/event-stream");
    if (script->role_chunk) reply->chunk(delta_of(R"("role":"assistant","content":"")"));
    const double reading_ms = script->prompt_ms_per_token * static_cast<double>(prompt_tokens - cached_tokens);
    due_ = arrived_at + from_ms(script->ttft_ms + reading_ms * slowdown_at((prompt_tokens + cached_tokens) / 2));
    schedule();
  }

 private:
  void schedule() {
    loop->at(due_, [self = shared_from_this()] { self->step(); });
    due_ += from_ms(script->gap_ms * slowdown_at(prompt_tokens + sent_));
  }

  [[nodiscard]] double slowdown_at(std::int64_t depth) const {
    return luck * (1 + script->slowdown_per_1k_tokens * static_cast<double>(depth) / 1000);
  }

  void step() {
    if (!reply->open()) return;
    if (script->fault != ScriptedFault::none && chunks_ >= script->fault_after) {
      misbehave();
      return;
    }
    const std::int64_t total = script->tokens.value_or(limit);
    if (sent_ < total) send_tokens(std::min(total - sent_, tokens_in_next_chunk()));
    if (sent_ < total) {
      schedule();
    } else {
      finish();
    }
  }

  [[nodiscard]] std::int64_t tokens_in_next_chunk() const {
    if (chunks_ == 0 && script->first_chunk_tokens) return *script->first_chunk_tokens;
    return script->tokens_per_chunk;
  }

  void send_tokens(std::int64_t count) {
    const char* field = sent_ < script->thinking_tokens ? "reasoning_content" : "content";
    std::string text;
    for (std::int64_t i = 0; i < count; ++i) {
      ++sent_;
      text += script->word.empty() ? varied_word(sent_) : script->word;
    }
    const Nanos time = reply->chunk(delta_of(fmt::format(R"("{}":{})", field, dump(json::string(text)))));
    if (chunks_ == 0) served.ttft_ns = time - arrived_at;
    ++chunks_;
    served.decode_ns = time - arrived_at - *served.ttft_ns;
  }

  void finish() {
    std::string tail = delta_of("", sent_ >= limit ? R"("length")" : R"("stop")");
    json::object usage{{"prompt_tokens", script->prompt_tokens.value_or(prompt_tokens)}, {"completion_tokens", sent_}};
    usage["total_tokens"] = script->prompt_tokens.value_or(prompt_tokens) + sent_;
    if (script->cache == ScriptedCache::counted)
      usage["prompt_tokens_details"] = {{"cached_tokens", script->cached_tokens.value_or(cached_tokens)}};
    if (script->usage) tail += event_of("", ",\"usage\":" + dump(usage));
    served.tokens = sent_;
    (*log)(std::move(served));
    reply->chunk(tail + "data: [DONE]\n\n");
    reply->end();
  }

  void misbehave() {
    switch (script->fault) {
      case ScriptedFault::error:
        reply->chunk("data: {\"error\":{\"message\":\"scripted failure\"}}\n\n");
        [[fallthrough]];
      case ScriptedFault::no_finish:
        reply->chunk("data: [DONE]\n\n");
        reply->end();
        break;
      case ScriptedFault::stall:
        due_ += 3600 * kSecond;
        loop->at(due_, [held = reply] {});  // The timer keeps the reply, and so the connection, open.
        break;
      case ScriptedFault::endless:
        send_tokens(1);
        schedule();
        break;
      case ScriptedFault::pings:
        reply->chunk(": ping\n\n");
        schedule();
        break;
      case ScriptedFault::flood:
        reply->chunk(replace_all(std::string(8192, '.'), ".", "data: {}\n\n"));
        schedule();
        break;
      case ScriptedFault::huge_line:
        reply->chunk("data: " + std::string(1 << 20, 'x'));
        schedule();
        break;
      case ScriptedFault::die:
        loop->stop();
        break;
      default:
        break;  // Dropping the reply cuts the connection.
    }
  }

  Nanos due_ = 0;
  std::int64_t chunks_ = 0;
  std::int64_t sent_ = 0;
};

std::string prompt_of(const json::value& body) {
  std::string prompt;
  for (const json::value& message : list_at(body, "messages")) {
    prompt += text_at(message, "content");
    for (const json::value& part : list_at(message, "content")) prompt += text_at(part, "text");
    prompt += '\n';
  }
  return prompt;
}

class ScriptedServer {
 public:
  ScriptedServer(Loop& loop, Script script, ServedLog log)
      : loop_(loop), script_(std::make_shared<Script>(std::move(script))), log_(std::move(log)) {}

  void handle(const ServerRequest& request, const std::shared_ptr<Reply>& reply) {
    Served served{request.target, request.authorization, try_parse_json(request.body).value_or(nullptr)};
    const std::string path = request.target.substr(0, request.target.find('?'));
    const bool is_chat = path.ends_with("/chat/completions") || path == "/api/chat" || path == "/api/generate";
    const auto script = is_chat ? script_for(request) : script_;
    if (!script->key.empty() && request.authorization != "Bearer " + script->key) {
      reply->send(401, "application/json", R"({"error":{"message":"Invalid API key"}})");
    } else if (const auto route = script->routes.find(path); route != script->routes.end()) {
      reply->send(200, "application/json", plain_text(route->second));
    } else if (!is_chat) {
      answer_other(path, *reply);
    } else if (script->raw) {
      reply->raw(*script->raw);
    } else if (script->body) {
      reply->send(script->status, "application/json", *script->body);
    } else {
      stream(request, std::move(served), script, reply);
      return;  // The stream logs the request when it ends.
    }
    log_(std::move(served));
  }

 private:
  std::shared_ptr<const Script> script_for(const ServerRequest& request) {
    const std::int64_t number = requests_;
    ++requests_;
    if (script_->rules.empty()) return script_;
    auto script = std::make_shared<Script>(*script_);
    for (const json::value rule : script_->rules) {  // NOLINT(performance-implicit-conversion-in-loop)
      if (contains(request.body, text_at(rule, "if")) && number >= integer_at(rule, "from"))
        decode_into(rule, *script, "rule");
    }
    return script;
  }

  void answer_other(const std::string& path, Reply& reply) const {
    if (path == "/health") {
      reply.send(200, "application/json", "{}");
      return;
    }
    if (!path.ends_with("/v1/models")) {
      reply.send(404, "application/json", R"({"error":{"message":"not found"}})");
      return;
    }
    json::array models;
    for (const std::string& name : script_->models)
      models.push_back({{"id", name}, {"object", "model"}, {"owned_by", "tokdyno"}});
    reply.send(200, "application/json", dump(json::object{{"object", "list"}, {"data", models}}));
  }

  // Adds a prompt to the cache. Returns how many of its first tokens a recent prompt had put there already.
  std::int64_t cache_prompt(std::string prompt, const Script& script) {
    if (script.cache == ScriptedCache::none) return 0;
    if (script.cache_ignores_opening) prompt.erase(0, prompt.find("\n\n") + 1);
    std::size_t shared = 0;
    for (const std::string& earlier : prompts_) {
      const auto first_difference = std::ranges::mismatch(prompt, earlier).in1;
      shared = std::max(shared, static_cast<std::size_t>(first_difference - prompt.begin()));
    }
    const auto words = std::ssize(words_of(std::string_view(prompt).substr(0, shared)));
    prompts_.push_back(std::move(prompt));
    const std::size_t capacity = script.cache_ignores_opening ? kPromptsRememberedWithoutOpening : kPromptsRemembered;
    if (prompts_.size() > capacity) prompts_.pop_front();
    return std::max<std::int64_t>(0, words - 1);
  }

  void stream(const ServerRequest& request, Served served, const std::shared_ptr<const Script>& script,
              const std::shared_ptr<Reply>& reply) {
    const std::string prompt = prompt_of(served.body);
    const auto answer = std::make_shared<ScriptedStream>();
    answer->loop = &loop_;
    answer->log = &log_;
    answer->script = script;
    answer->reply = reply;
    answer->arrived_at = request.arrived_at;
    answer->limit =
        integer_at(served.body, "max_tokens").value_or(integer_at(served.body, "max_completion_tokens").value_or(128));
    answer->prompt_tokens = std::ssize(words_of(prompt));
    const bool switched_off = flag_at(served.body, "cache_prompt") == false || !at(served.body, "cache_salt").is_null();
    if (!switched_off) answer->cached_tokens = cache_prompt(prompt, *script);
    if (script->noise > 0) answer->luck = std::max(0.1, std::normal_distribution(1.0, script->noise)(random_));
    answer->served = std::move(served);
    answer->start();
  }

  Loop& loop_;
  std::shared_ptr<const Script> script_;
  ServedLog log_;
  std::deque<std::string> prompts_;
  std::int64_t requests_ = 0;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

std::uint16_t start_scripted_server(Loop& loop, const std::string& address, std::uint16_t port, Script script,
                                    ServedLog log) {
  const auto server = std::make_shared<ScriptedServer>(loop, std::move(script), std::move(log));
  return listen(loop, address, port, [server](const ServerRequest& request, const std::shared_ptr<Reply>& reply) {
    server->handle(request, reply);
  });
}

}  // namespace tokdyno
