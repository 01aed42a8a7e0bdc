// The server's name in the first bytes that a TLS or HTTP client sends.
#pragma once

#include <string>

#include "lib/capture/bytes.h"

namespace driftgate {

struct ServerName {
  // As it was sent. Empty if the bytes hold none.
  std::string name;
  // Whether more bytes of the stream could still give one.
  bool needs_more = false;
};

// These two look at a few bytes, so they can be asked of every packet.
bool BeginsClientHello(Bytes bytes);
bool BeginsHttpRequest(Bytes bytes);

// The server_name extension (RFC 6066) of a ClientHello, which may span several records.
ServerName FindTlsServerName(Bytes stream);
// The Host header of an HTTP/1 request (RFC 9112).
ServerName FindHttpHost(Bytes stream);

}  // namespace driftgate
