#include "lib/ingest/formats/zeek_plain_row.h"

#include <bit>
#include <cstring>

namespace driftgate {
namespace {

// Reads cells, and remembers whether all were plain. Digits are read eight at a time, because a
// loop over them would end where the processor does not expect it.
class PlainCells {
 public:
  bool plain() const { return plain_; }

  uint64_t Count(std::string_view cell) {
    if (cell.size() <= 8) return Digits(cell.data(), cell.size());
    return Digits(cell.data(), cell.size() - 8) * 100'000'000 + Digits(cell.end() - 8, 8);
  }

  uint16_t Port(std::string_view cell) {
    const uint64_t port = Digits(cell.data(), cell.size());
    plain_ &= port <= UINT16_MAX;
    return static_cast<uint16_t>(port);
  }

  // With six decimals, and few enough that a double has them all.
  Duration Seconds(std::string_view cell) {
    plain_ &= cell.size() >= 8 && cell[cell.size() - 7] == '.';
    if (!plain_) return {};
    const uint64_t whole = Count(cell.substr(0, cell.size() - 7));
    plain_ &= whole < 4'000'000'000;
    return Duration(whole * 1'000'000 + Digits(cell.end() - 6, 6));
  }

  IpAddress Address(std::string_view cell) {
    if (const std::optional<uint32_t> ipv4 = Ipv4(cell))
      return IpAddress(std::bit_cast<std::array<uint8_t, 4>>(*ipv4));
    const std::optional<IpAddress> other = IpAddress::Parse(cell);
    plain_ &= other.has_value();
    return other.value_or(IpAddress());
  }

 private:
  static constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;

  // The next eight bytes, with each digit as its value, and the high bit of those that are none.
  static uint64_t Load(const char* at) {
    uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    return word ^ '0' * kEachByte;
  }
  static uint64_t NonDigits(uint64_t word) {
    return ((word + 0x76 * kEachByte) | word) & 0x80 * kEachByte;
  }

  uint64_t Digits(const char* at, size_t count) {
    uint64_t word = Load(at) << ((64 - 8 * count) % 64);
    plain_ &= count - 1 < 8 && NonDigits(word) == 0;
    word = (word * 10 + (word >> 8)) & 0x00ff'00ff'00ff'00ff;
    word = (word * 100 + (word >> 16)) & 0x0000'ffff'0000'ffff;
    return (word * 10'000 + (word >> 32)) & 0xffff'ffff;
  }

  static std::optional<uint32_t> Ipv4(std::string_view cell) {
    const char* at = cell.data();
    uint32_t address = 0;
    bool sound = true;
#pragma GCC unroll 4
    for (unsigned part = 0; part < 4; ++part) {
      const uint64_t word = Load(at);
      const unsigned count = std::countr_zero(NonDigits(word) | 1U << 31) / 8;
      const uint64_t digits = word << (24 - 8 * count);
      const uint64_t value = (digits & 15) * 100 + (digits >> 8 & 15) * 10 + (digits >> 16 & 15);
      // No zero may lead.
      sound &= (count > 0) & (value <= 255) & ((count == 1) | (*at != '0'));
      sound &= part == 3 ? at + count == cell.end() : at[count] == '.';
      address |= value << 8 * part;
      at += count + 1;
    }
    return sound ? std::optional(address) : std::nullopt;
  }

  bool plain_ = true;
};

}  // namespace

bool PlainConnRow::Split(std::string_view line) {
  static constexpr Delimiters kNotPlain(" ");
  marks_.Mark(line, kNotPlain);
  size_t* start = &starts_[1];
  bool all_tabs = true;
  for (size_t first = 0; first < line.size(); first += 64) {
    uint64_t marks = marks_.From(first);
    if (line.size() - first < 64) marks &= (uint64_t{1} << (line.size() - first)) - 1;
    for (; marks != 0; marks &= marks - 1) {
      const size_t end = first + std::countr_zero(marks);
      all_tabs &= line[end] == '\t';
      *start++ = end + 1;
    }
    if (start > &starts_[width_]) return false;
  }
  line_ = line.data();
  start[0] = line.size() + 1;
  start[1] = line.size() + 2;
  return all_tabs && start == &starts_[width_];
}

[[gnu::flatten]] bool PlainConnRow::Read(std::string_view line, FlowRecord& flow) {
  using enum ZeekRows::Name;
  if (line.starts_with('#') || !Split(line)) return false;
  const PlainConnRow& row = *this;
  const bool is_tcp = row[kProto] == "tcp";
  const std::string_view uid = row[kUid];
  if ((!is_tcp && row[kProto] != "udp") || !uid.starts_with('C') || uid.size() > kMaxTextBytes)
    return false;
  PlainCells cells;
  flow.start = Time(cells.Seconds(row[kTs]));
  flow.end = *flow.start + (row[kDuration] == "-" ? Duration() : cells.Seconds(row[kDuration]));
  flow.src_ip = cells.Address(row[kOrigH]);
  flow.dest_ip = cells.Address(row[kRespH]);
  flow.proto = is_tcp ? kTcp : kUdp;
  flow.src_port = cells.Port(row[kOrigP]);
  flow.dest_port = cells.Port(row[kRespP]);
  flow.packets_fwd = cells.Count(row[kOrigPkts]);
  flow.packets_bwd = cells.Count(row[kRespPkts]);
  flow.bytes_fwd = cells.Count(row[kOrigIpBytes]);
  flow.bytes_bwd = cells.Count(row[kRespIpBytes]);
  if (is_tcp) flow.outcome = OutcomeOfConnection(row[kHistory], row[kConnState]);
  flow.src_local = IsZeekTrue(row[kLocalOrig]);
  flow.dest_local = IsZeekTrue(row[kLocalResp]);
  flow.source_id = uid;
  return cells.plain() && flow.src_ip.bytes().size() == flow.dest_ip.bytes().size();
}

}  // namespace driftgate
