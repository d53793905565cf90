// The least that a streaming client can do: one epoll loop that reads and drops the bytes, with no parsing or timing.
// Usage: bare_loop PORT STREAMS REQUESTS TOKENS

#include <arpa/inet.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string>

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(std::stoi(argv[1]))), {htonl(INADDR_LOOPBACK)}};
  const int streams = std::stoi(argv[2]);
  int unsent = std::stoi(argv[3]);
  const std::string body =
      std::string(R"({"messages":[{"role":"user","content":"hello"}],"max_tokens":)") + argv[4] + "}";
  const std::string request =
      "POST /v1/chat/completions HTTP/1.1\r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) +
      "\r\n\r\n" + body;

  const int poller = epoll_create1(0);
  int open = 0;
  const auto start = [&] {
    if (unsent-- <= 0) return;
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket(AF_INET, SOCK_STREAM, 0)}};
    if (connect(event.data.fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        write(event.data.fd, request.data(), request.size()) < 0) {
      _exit(1);
    }
    epoll_ctl(poller, EPOLL_CTL_ADD, event.data.fd, &event);
    ++open;
  };
  for (int stream = 0; stream < streams; ++stream) start();

  std::array<epoll_event, 256> ready{};
  std::array<char, 16384> bytes{};
  while (open > 0) {
    for (int left = epoll_wait(poller, ready.data(), ready.size(), -1); left-- > 0;) {
      const int stream = ready[static_cast<std::size_t>(left)].data.fd;
      if (read(stream, bytes.data(), bytes.size()) > 0) continue;
      close(stream);
      --open;
      start();
    }
  }
}
