#pragma once

#include "base/values.hpp"
#include "net/server.hpp"

namespace tokdyno {

// An IPv4 address, or the /64 of an IPv6 one, which one client can have all of. Empty for what is no address.
std::string network_of(std::string_view address);
// The network of the last hop that is not one of `proxies`.
std::string client_of(const ServerRequest& request, const Strings& proxies);

}  // namespace tokdyno
