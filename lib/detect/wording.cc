#include "lib/detect/wording.h"

#include <cmath>

namespace driftgate {

std::string NumberWords(int64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", NumberWords(number / 1000), number % 1000);
}

std::string CountWords(int64_t number, std::string_view noun) {
  const char* const plural = noun.ends_with("ss") ? "es" : "s";
  return fmt::format("{} {}{}", NumberWords(number), noun, number == 1 ? "" : plural);
}

std::string DistinctWords(int64_t number, std::string_view noun) {
  if (number < DistinctCount::kKept) return CountWords(number, noun);
  int64_t unit = 1;
  while (number / unit >= 100) unit *= 10;
  return "about " + CountWords((number + unit / 2) / unit * unit, noun);
}

std::string SpanWords(Duration span) {
  const double seconds = ToSeconds(span);
  if (seconds < 120) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
  if (seconds < 2 * 3600) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds < 10 * 3600) return fmt::format("{:.2g} h", seconds / 3600);
  if (seconds < 72 * 3600) return fmt::format("{:.0f} h", seconds / 3600);
  return CountWords(std::llround(seconds / 86400), "day");
}

std::string ByteWords(int64_t bytes) {
  const auto value = static_cast<double>(bytes);
  if (value < 1e3) return CountWords(bytes, "byte");
  if (value < 1e6) return fmt::format("{:.0f} kB", value / 1e3);
  if (value < 1e9) return fmt::format("{:.0f} MB", value / 1e6);
  return fmt::format("{:.1f} GB", value / 1e9);
}

std::string PortWords(uint16_t port, uint8_t proto) {
  if (proto == kIcmp || proto == kIcmp6) return "ping";
  if (proto != kTcp && proto != kUdp && proto != kSctp) return "protocol " + ProtocolName(proto);
  return fmt::format("port {}/{}", port, ProtocolName(proto));
}

Service::Service(const Observation& seen)
    : peer(seen.flow.peer()),
      name(seen.name != nullptr ? seen.name->text : ""),
      port(seen.flow.port),
      proto(seen.flow.proto) {}

std::string Service::Words() const {
  const std::string who =
      name.empty() ? peer.ToString() : fmt::format("{} ({})", name, peer.ToString());
  return fmt::format("{} {} {}", who, port == 0 ? "by" : "on", PortWords(port, proto));
}

}  // namespace driftgate
