#include "lib/intel/indicator_list.h"

#include <algorithm>
#include <array>

#include <google/protobuf/io/coded_stream.h>

#include "lib/base/codec.h"

namespace driftgate {
namespace {

constexpr uint32_t kIndicatorsFormat = 1;
constexpr size_t kMaxUnpackedBytes = 1 << 30;
// The field `entries`, with a length.
constexpr uint8_t kEntryTag = internal::Indicators::kEntriesFieldNumber << 3U | 2U;

bool IsWellFormed(const internal::Indicator& indicator) {
  const size_t size = indicator.address().size();
  return !indicator.domain().empty() ||
         ((size == 4 || size == 16) && indicator.prefix_bits() <= 8 * size);
}

}  // namespace

Indicators::Indicators() { head_.set_format_version(kIndicatorsFormat); }

std::string Indicators::Pack() const { return Compress(head_.SerializeAsString() + entries_); }

absl::StatusOr<Indicators> Indicators::Unpack(std::string_view packed) {
  ASSIGN_OR_RETURN(const std::string bytes, Decompress(packed, kMaxUnpackedBytes));
  internal::Indicators whole;
  const bool parsed = whole.ParseFromString(bytes);
  if (parsed && whole.format_version() > kIndicatorsFormat)
    return FailedPrecondition("a list of indicators has a newer format; upgrade driftgate");
  if (!parsed || !std::ranges::all_of(whole.entries(), IsWellFormed))
    return DataLoss("a list of indicators is garbled; import it again");
  Indicators list;
  for (const internal::Indicator& entry : whole.entries()) list.Add(entry);
  whole.clear_entries();
  list.head_.MergeFrom(whole);
  return list;
}

void Indicators::Add(const internal::Indicator& entry) {
  const size_t length = entry.ByteSizeLong();
  std::array<uint8_t, 6> lead{kEntryTag};
  const uint8_t* const lead_end =
      google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(length, &lead[1]);
  entries_.append(reinterpret_cast<const char*>(lead.data()), lead_end - lead.data());
  const size_t place = entries_.size();
  entries_.resize(place + length);
  entry.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(&entries_[place]));
  ++size_;
}

uint32_t Indicators::Read(uint32_t place, internal::Indicator& entry) const {
  const auto* const after_tag = reinterpret_cast<const uint8_t*>(entries_.data()) + place + 1;
  google::protobuf::io::CodedInputStream in(after_tag,
                                            static_cast<int>(entries_.size() - place - 1));
  int length = 0;
  Require(in.ReadVarintSizeAsInt(&length) &&
              entry.ParseFromArray(after_tag + in.CurrentPosition(), length),
          "a list reads what it wrote");
  return place + 1 + in.CurrentPosition() + length;
}

void Indicators::ForEach(absl::FunctionRef<void(const internal::Indicator&, uint32_t)> take) const {
  internal::Indicator entry;
  for (uint32_t place = 0; place < entries_.size();) {
    const uint32_t next = Read(place, entry);
    take(entry, place);
    place = next;
  }
}

IpAddress AddressOf(const internal::Indicator& indicator) {
  const std::string& bytes = indicator.address();
  return IpAddress({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
}

std::string IndicatorText(const internal::Indicator& indicator) {
  if (!indicator.domain().empty()) return indicator.domain();
  std::string text = AddressOf(indicator).ToString();
  if (indicator.prefix_bits() < 8 * indicator.address().size())
    text += fmt::format("/{}", indicator.prefix_bits());
  return text;
}

}  // namespace driftgate
