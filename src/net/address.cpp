#include "net/address.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "net/stamped_socket.hpp"

namespace tokdyno {
namespace {

std::optional<asio::ip::address> address_of(std::string_view text) {
  ErrorCode error;
  const auto address = asio::ip::make_address(trim(text), error);
  if (error) return std::nullopt;
  return address.is_v6() && address.to_v6().is_v4_mapped() ? make_address_v4(asio::ip::v4_mapped, address.to_v6())
                                                           : address;
}

}  // namespace

std::string network_of(std::string_view address) {
  const auto parsed = address_of(address);
  if (!parsed || parsed->is_v4()) return parsed ? parsed->to_string() : "";
  auto bytes = parsed->to_v6().to_bytes();
  std::fill(bytes.begin() + 8, bytes.end(), 0);
  return asio::ip::address_v6(bytes).to_string();
}

std::string client_of(const ServerRequest& request, const Strings& proxies) {
  std::string_view client = request.peer;
  // Each proxy adds to the end, and a client can write what it likes before that.
  for (auto hops = split(request.forwarded_for, ','); !hops.empty() && address_of(hops.back()); hops.pop_back()) {
    if (std::ranges::count(proxies, address_of(client), address_of) == 0) break;
    client = hops.back();
  }
  return network_of(client);
}

}  // namespace tokdyno
