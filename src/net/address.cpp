#include "net/address.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "net/stamped_socket.hpp"

namespace tokdyno {
namespace {

std::optional<asio::ip::address> address_of(std::string_view text) {
  ErrorCode error;
  auto address = asio::ip::make_address(trim(text), error);
  if (error) return std::nullopt;
  const bool wraps_ipv4 = address.is_v6() && address.to_v6().is_v4_mapped();
  if (wraps_ipv4) return asio::ip::address(make_address_v4(asio::ip::v4_mapped, address.to_v6()));
  return address;
}

}  // namespace

std::string network_of(std::string_view address) {
  const auto parsed = address_of(address);
  if (!parsed) return "";
  if (parsed->is_v4()) return parsed->to_string();
  constexpr int kNetworkBytes = 8;
  auto bytes = parsed->to_v6().to_bytes();
  std::fill(bytes.begin() + kNetworkBytes, bytes.end(), 0);
  return asio::ip::address_v6(bytes).to_string();
}

std::string client_of(const ServerRequest& request, const Strings& proxies) {
  std::string_view client = request.peer;
  // Each proxy adds to the end, and a client can write what it likes before that.
  const auto hops = split(request.forwarded_for, ',');
  for (const std::string_view hop : std::views::reverse(hops)) {
    const bool client_is_a_proxy = std::ranges::count(proxies, address_of(client), address_of) > 0;
    if (!client_is_a_proxy || !address_of(hop)) break;
    client = hop;
  }
  return network_of(client);
}

}  // namespace tokdyno
