#include "lib/activity/ports.h"

#include <algorithm>
#include <array>

namespace driftgate {

bool IsEverydayPort(uint16_t port) {
  // clang-format off
  static constexpr auto kPorts = std::to_array<uint16_t>({
      443, 80, 53, 853, 123, 4460, 43, 22,   // The web, DNS, time, WHOIS, SSH
      25, 465, 587, 110, 995, 143, 993,      // Mail
      5222, 5223, 5228, 5229, 5230,          // XMPP, and Apple's and Google's push channels
      1883, 8883, 5671, 5683, 5684,          // MQTT, AMQP and CoAP, for smart devices
      3478, 3479, 3480, 3481, 5349, 19302,   // STUN and TURN
      19305, 8801, 5060, 5061, 1935,         // Calls and streams
      500, 4500, 1194, 51820, 41641, 3544,   // VPNs and Teredo
      7680,                                  // Windows' updates from peers
  });
  // clang-format on
  return std::ranges::find(kPorts, port) != kPorts.end();
}

}  // namespace driftgate
