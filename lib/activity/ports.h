// What port numbers usually mean.
#pragma once

#include <cstdint>

namespace driftgate {

inline constexpr uint16_t kDnsPort = 53;
inline constexpr uint16_t kNtpPort = 123;

constexpr bool IsWebPort(uint16_t port) { return port == 80 || port == 443; }

// Whether systems give this port to clients rather than to services.
constexpr bool IsEphemeralPort(uint16_t port) { return port >= 32768; }

// Whether everyday software reaches the Internet on this port: the web, mail, time, push channels,
// calls and VPNs.
bool IsEverydayPort(uint16_t port);

}  // namespace driftgate
