#include "lib/capture/reassembly.h"

namespace driftgate {
namespace {

constexpr std::string_view kIncomplete = "incomplete_datagram";

}  // namespace

std::optional<Packet> UdpReassembler::Add(const Packet& fragment) {
  constexpr size_t kUdpHeaderBytes = 8;
  constexpr size_t kMaxWaiting = 64;
  constexpr size_t kMaxPieces = 128;
  const Fragment& place = *fragment.fragment;
  Pieces* pieces = waiting_.Find(place.datagram);
  if (pieces == nullptr || !OfOneDatagram(pieces->time, fragment.time) ||
      pieces->bytes_held > UINT16_MAX || pieces->payloads.size() == kMaxPieces) {
    if (pieces != nullptr || waiting_.size() == kMaxWaiting) skipped_.Add(kIncomplete);
    pieces = &waiting_.Put(place.datagram, {fragment.time}, kMaxWaiting);
  }
  const size_t offset = place.is_first ? 0 : place.offset - kUdpHeaderBytes;
  if (place.is_first) pieces->first = fragment;
  if (place.is_last) pieces->size = offset + fragment.payload_bytes;
  pieces->payloads[offset].assign(fragment.payload.begin(), fragment.payload.end());
  pieces->bytes_held += fragment.payload.size();
  if (!pieces->first || !pieces->size) return std::nullopt;

  whole_.clear();
  for (const auto& [at, payload] : pieces->payloads) {
    if (at == whole_.size()) whole_.insert(whole_.end(), payload.begin(), payload.end());
  }
  if (whole_.size() != pieces->size) return std::nullopt;
  const Packet whole{.time = fragment.time,
                     .from = pieces->first->from,
                     .to = pieces->first->to,
                     .proto = fragment.proto,
                     .payload_bytes = static_cast<uint32_t>(whole_.size()),
                     .payload = whole_};
  waiting_.Erase(place.datagram);
  return whole;
}

void UdpReassembler::Flush() {
  for (; waiting_.size() > 0; waiting_.EraseOldest()) skipped_.Add(kIncomplete);
}

}  // namespace driftgate
