#pragma once

#include "base/values.hpp"
#include "net/server.hpp"

namespace tokdyno {

// Returns an IPv4 address as it is, and an IPv6 address as its /64, since one client can have all of that. Returns ""
// for a text that is no address.
std::string network_of(std::string_view address);
// Returns the network that a request came from, which is that of the last hop that is not one of `proxies`.
std::string client_of(const ServerRequest& request, const Strings& proxies);

}  // namespace tokdyno
