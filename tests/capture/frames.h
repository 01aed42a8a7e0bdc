// Messages, packets and capture files for tests.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/escaping.h>

#include "lib/capture/capture_source.h"
#include "lib/capture/packet.h"

namespace driftgate {

inline std::string Unhex(const std::string& hex) { return absl::HexStringToBytes(hex); }

// `bytes` after their length, which takes `width` bytes.
inline std::string Sized(int width, const std::string& bytes) {
  return Unhex(fmt::format("{:0{}x}", bytes.size(), 2 * width)) + bytes;
}

// For LABEL.test, type A.
inline std::string DnsQuery(int id, const std::string& label, int flags = 0x0100, int answers = 0) {
  return Unhex(fmt::format("{:04x}{:04x}0001{:04x}00000000", id, flags, answers)) +
         Sized(1, label) + Sized(1, "test") + Unhex("0000010001");
}

// An alias, and its address 192.0.2.7.
inline std::string DnsAnswer(int id, const std::string& label) {
  return DnsQuery(id, label, 0x8180, 2) + Unhex(
                                              "c00c000500010000003c00040161c00c"
                                              "0161c00c000100010000003c0004c0000207");
}

// The name follows a key share as long as a post-quantum one.
inline std::string ClientHello(const std::string& name) {
  const std::string extensions = Unhex("0033") + Sized(2, std::string(1700, 'k')) + Unhex("0000") +
                                 Sized(2, Sized(2, Unhex("00") + Sized(2, name)));
  return Unhex("01") + Sized(3, Unhex("0303") + std::string(32, 'r') + Unhex("00000213010100") +
                                    Sized(2, extensions));
}

inline std::string TlsRecord(const std::string& body) { return Unhex("160301") + Sized(2, body); }

// An IPv4 packet between hosts whose addresses end in their ports: UDP if it has no flags.
inline std::string IpPacket(int id, int from, int to, int flags, const std::string& payload = "") {
  const std::string transport =
      Unhex(fmt::format("{:04x}{:04x}", from, to) +
            (flags == 0 ? fmt::format("{:04x}0000", 8 + payload.size())
                        : fmt::format("000000010000000050{:02x}ffff00000000", flags))) +
      payload;
  return Unhex(fmt::format("4500{:04x}{:04x}000040{:02x}00000a00{:04x}0a00{:04x}",
                           20 + transport.size(), id, flags == 0 ? kUdp : kTcp, from, to)) +
         transport;
}

struct TimedFrame {
  Duration time;
  std::string bytes;
};

// Of raw IP.
inline std::string PcapOf(std::span<const TimedFrame> frames) {
  std::string file;
  const auto add = [&](std::initializer_list<size_t> words) {
    for (const uint32_t word : words) file.append(reinterpret_cast<const char*>(&word), 4);
  };
  add({0xa1b2c3d4, 4 << 16 | 2, 0, 0, 65'535, 101});
  for (const auto& [time, bytes] : frames) {
    const auto micros = static_cast<size_t>(time.count());
    add({1'700'000'000 + micros / 1'000'000, micros % 1'000'000, bytes.size(), bytes.size()});
    file += bytes;
  }
  return file;
}

inline ReadBytes ReadingOfText(std::string text) {
  return [text = std::move(text), at = size_t{0}](std::span<char> out) mutable {
    const size_t size = text.copy(out.data(), out.size(), at);
    at += size;
    return size;
  };
}

// Each name, and "source>destination forward/backward" for each flow, in their order.
inline std::vector<std::string> EventsOf(FlowSource& source, size_t limit = SIZE_MAX) {
  std::vector<std::string> events;
  for (FlowBatch batch(source.schema()); source.Read(batch, limit).ok() && !batch.blank();
       batch.Reset(source.schema())) {
    auto sighting = batch.sightings().begin();
    for (size_t row = 0; row <= batch.size(); ++row) {
      for (; sighting != batch.sightings().end() && sighting->before_row == row; ++sighting)
        events.push_back(std::get<NameSighting>(sighting->what).name);
      if (row == batch.size()) break;
      const FlowRecord& r = batch.record(row);
      events.push_back(
          fmt::format("{}>{} {}/{}", *r.src_port, *r.dest_port, *r.packets_fwd, *r.packets_bwd));
    }
  }
  return events;
}

}  // namespace driftgate
