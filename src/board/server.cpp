#include "board/server.hpp"

#include <unordered_map>

#include "board/api.hpp"
#include "board/pages.hpp"
#include "board/prompt.hpp"
#include "net/address.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"
#include "os/time.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kHtml = "text/html; charset=utf-8";
constexpr std::int64_t kCacheBytes = 16 * kMiB;
constexpr std::size_t kMostClientsCounted = 100'000;
// A link's token is in its address, so no page passes its address on.
constexpr std::string_view kHeaders =
    "X-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\nX-Frame-Options: DENY\r\n";

struct Document {
  int status = 200;
  std::string_view type = kHtml;
  std::string body;
};

Document as_document(const ApiAnswer& answer) { return {answer.status, "application/json", dump(answer.body)}; }

std::string_view content_type_of_asset(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript";
  if (name.ends_with(".css")) return "text/css";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/plain; charset=utf-8";
}

// Limits how many links each client may make in an hour. Clients' addresses are held only here, in memory, for at most
// that hour.
class LinkLimit {
 public:
  explicit LinkLimit(std::int64_t per_hour) : per_hour_(per_hour) {}

  bool allows(const std::string& client) {
    if (now() > ends_) {
      counts_.clear();
      ends_ = now() + 3600 * kSecond;
    }
    const auto known = counts_.find(client);
    return known != counts_.end() ? known->second < per_hour_ : counts_.size() < kMostClientsCounted;
  }
  void count(const std::string& client) { ++counts_[client]; }
  [[nodiscard]] std::int64_t seconds_left() const { return (ends_ - now()) / kSecond + 1; }

 private:
  std::int64_t per_hour_;
  Nanos ends_ = 0;
  std::unordered_map<std::string, std::int64_t> counts_;
};

class Board {
 public:
  explicit Board(const BoardOptions& options)
      : options_(options),
        tests_(read_rig_tests(options.tests_file)),
        store_(options.database, true),
        api_{store_, tests_},
        limit_(options.links_per_hour),
        frame_{options.title,
               {{"Leaderboard", "."}, {"GPUs", "gpus"}, {"Take part", "join"}, {"Method", "about"}},
               fmt::format("Results are self-reported. Served by tokdyno {}.", tool_version())} {}

  void set_url(std::string url) { api_.url = std::move(url); }

  void handle(const ServerRequest& request, const std::shared_ptr<Reply>& reply) {
    reply->headers = kHeaders;
    try {
      route(request, reply);
    } catch (const std::runtime_error& error) {
      // The log never gets the request's address, which may hold a token.
      say(fmt::format("tokdyno: a request failed: {}", error.what()));
      send(*reply, as_document(api_error(500, "the board failed, and stored nothing. Try again.")));
    }
  }

 private:
  static void send(Reply& reply, const Document& document) {
    reply.send(document.status, document.type, document.body);
  }

  [[nodiscard]] Document render(const std::optional<Page>& page, std::string_view path) const {
    if (page) return {.body = render_page(frame_, *page)};
    return {404, kHtml,
            render_page(frame_, {.path = std::string(path.substr(1)),
                                 .title = "Not here",
                                 .lead = "There is no such page. A run may have been withdrawn."})};
  }

  void route(const ServerRequest& request, const std::shared_ptr<Reply>& reply) {
    const std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
    const bool reads = request.method == "GET" || request.method == "HEAD";
    if (path.starts_with("/api/submit/") || path.starts_with("/withdraw/") || path == "/api/links") {
      reply->headers += "Cache-Control: no-store\r\n";
      const Document answer = act(request, path, reads, *reply);
      send(*reply, answer);
    } else if (!reads || !path.starts_with('/')) {
      send(*reply, as_document(api_error(405, "this address is only for reading")));
    } else if (path == "/health") {
      const bool healthy = store_.is_healthy();
      send(*reply, as_document({healthy ? 200 : 503, {{"ok", healthy}}}));
    } else if (path == "/rigs.csv" && request.method == "GET") {
      api_.send_csv(reply);
    } else {
      if (path.starts_with("/assets/")) reply->headers += "Cache-Control: max-age=3600\r\n";
      if (path.starts_with("/api/")) reply->headers += "Access-Control-Allow-Origin: *\r\n";
      send(*reply, cached(request.target, path));
    }
  }

  // Empties the cache if the runs have changed, or if it has grown too large. An operator's command can change the
  // database from outside. Asking SQLite about that costs more than sending a page, so it is asked once a millisecond.
  void drop_stale_cache() {
    if (now() - checked_ <= kMillisecond) return;
    checked_ = now();
    const std::int64_t version = store_.version();
    if (version == version_ && cache_bytes_ <= kCacheBytes) return;
    version_ = version;
    cache_.clear();
    cache_bytes_ = 0;
  }

  const Document& cached(const std::string& target, std::string_view path) {
    drop_stale_cache();
    if (const auto known = cache_.find(target); known != cache_.end()) return known->second;
    Document made = read(path, Query(target));
    cache_bytes_ += std::ssize(target) + std::ssize(made.body);
    Document& kept = cache_[target];
    kept = std::move(made);
    return kept;
  }

  Document read(std::string_view path, const Query& query) {
    const std::string name(path.substr(path.rfind('/') + 1));
    if (path == "/") return render(ranking_page(store_, tests_, query), path);
    if (path == "/gpus") return render(gpus_page(store_), path);
    if (path == "/join") return render(join_page(tests_), path);
    if (path == "/about") return render(about_page(tests_), path);
    if (path == "/run/" + name) return render(board_run_page(store_, to_integer(name).value_or(0)), path);
    if (path == "/gpu/" + name) return render(gpu_page(store_, tests_, name, query), path);
    if (path == "/api/rigs") return as_document(api_.rigs(query));
    if (path == "/api/tests") return as_document({200, {{"tests", encode(tests_)}}});
    if (path == "/bench.txt") return {200, "text/plain; charset=utf-8", agent_prompt(tests_, api_.url, "")};
    if (const auto assets = page_assets(); path == "/assets/" + name && assets.contains(name)) {
      return {200, content_type_of_asset(name), std::string(assets.at(name))};
    }
    return path.starts_with("/api/") ? as_document(api_error(404, "there is no such call"))
                                     : render(std::nullopt, path);
  }

  // Answers the requests that carry a token or change something. Their answers are never cached.
  Document act(const ServerRequest& request, std::string_view path, bool reads, Reply& reply) {
    const std::string token(path.substr(path.rfind('/') + 1));
    if (!reads) checked_ = 0;  // The next page that is read must see the change.
    if (path.starts_with("/withdraw/")) return withdraw(request, token, reads);
    if (reads && path != "/api/links") return as_document(api_.link_state(token));
    if (request.method != "POST") return as_document(api_error(405, "this call takes POST"));
    if (path != "/api/links") return as_document(api_.submit(token, request.body));
    const std::string client = client_of(request, options_.trusted_proxies);
    if (!limit_.allows(client)) {
      reply.headers += fmt::format("Retry-After: {}\r\n", limit_.seconds_left());
      return as_document(api_error(429, "too many links from this address. Try again in " +
                                            format_duration(static_cast<double>(limit_.seconds_left()))));
    }
    const ApiAnswer answer = api_.make_link(request.body);
    if (answer.status == 201) limit_.count(client);
    return as_document(answer);
  }

  // A GET only asks for confirmation, since chat programs open the links that they are shown.
  Document withdraw(const ServerRequest& request, const std::string& token, bool reads) {
    const std::int64_t id = store_.run_to_withdraw(token);
    if (id == 0) return render(std::nullopt, "/withdraw/");
    if (reads)
      return render(Page{.path = "withdraw/",
                         .title = fmt::format("Withdraw run {}?", id),
                         .lead = "It is deleted from the board for good.",
                         .part = "withdraw"},
                    "");
    if (request.method != "POST" && request.method != "DELETE")
      return as_document(api_error(405, "this call takes POST or DELETE"));
    store_.remove(id);
    return render(Page{.path = "withdraw/", .title = "Withdrawn", .lead = fmt::format("Run {} has been deleted.", id)},
                  "");
  }

  const BoardOptions& options_;
  RigTests tests_;
  Store store_;
  BoardApi api_;
  LinkLimit limit_;
  Frame frame_;
  std::unordered_map<std::string, Document> cache_;
  std::int64_t cache_bytes_ = 0;
  std::int64_t version_ = 0;
  Nanos checked_ = 0;
};

}  // namespace

void serve_board(const BoardOptions& options) {
  const std::string public_url = options.public_url.empty() ? "" : parse_url(options.public_url).text();
  for (const std::string& proxy : options.trusted_proxies) {
    if (network_of(proxy).empty()) refuse("--trusted-proxy takes an IP address, and '{}' is none", excerpt(proxy));
  }
  raise_open_file_limit();
  Board board(options);
  Loop loop;
  const std::uint16_t port =
      listen(loop, options.host, options.port,
             [&](const ServerRequest& request, const std::shared_ptr<Reply>& reply) { board.handle(request, reply); },
             {.body_bytes = kLargestSubmission, .patience = 10 * kSecond, .connections = 512});
  const std::string local = parse_url(Url{.host = options.host, .port = port}.text()).text();
  board.set_url(public_url.empty() ? local : public_url);
  print(local + "\n");
  if (public_url.empty() && !local.starts_with("http://" + options.host) && !contains(options.host, ":"))
    say("Links will name " + local + ". Give --public-url for other machines.");
  try {
    loop.run();
  } catch (const Interrupted&) {
    say("The board has stopped.");
  }
}

}  // namespace tokdyno
