// Numbers and peers as a finding's sentence gives them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/activity/activities.h"

namespace driftgate {

// "3,011".
std::string NumberWords(int64_t number);
// "1 address", "3,011 addresses".
std::string CountWords(int64_t number, std::string_view noun);
// The same for a count of distinct things, which is "about 15,000" once it is an estimate.
std::string DistinctWords(int64_t number, std::string_view noun);
// "28 s", "12 min", "3.5 h", "4 days".
std::string SpanWords(Duration span);
// "44 MB".
std::string ByteWords(int64_t bytes);
// "port 443/tcp", "ping", "gre".
std::string PortWords(uint16_t port, uint8_t proto);

// The other end of a flow, to keep for a summary.
struct Service {
  explicit Service(const Observation& seen);
  // "www.example.com (192.0.2.1) on port 443/tcp".
  std::string Words() const;

  IpAddress peer;
  std::string name;
  uint16_t port;
  uint8_t proto;
};

}  // namespace driftgate
