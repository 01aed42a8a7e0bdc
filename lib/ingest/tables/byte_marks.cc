#include "lib/ingest/tables/byte_marks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lib/ingest/tables/byte_marks.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace driftgate::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void MarkBytesImpl(const uint8_t* HWY_RESTRICT text, size_t size, const Delimiters& delimiters,
                   uint8_t* HWY_RESTRICT bits) {
#if HWY_TARGET == HWY_SCALAR
  for (size_t at = 0; at < size; at += 8) {
    unsigned marks = 0;
    for (int i = 0; i < 8; ++i) marks |= unsigned{delimiters.Contains(text[at + i])} << i;
    bits[at / 8] = marks;
  }
#else
  static constexpr std::array<uint8_t, 16> kBitOfHighHalf = {1, 2, 4, 8, 16, 32, 64, 128};
  const hn::CappedTag<uint8_t, kMarkPadding> d;
  const auto by_low = hn::LoadDup128(d, delimiters.ordinary().data());
  const auto by_high = hn::LoadDup128(d, kBitOfHighHalf.data());
  for (size_t at = 0; at < size; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, text + at);
    const auto ordinary = hn::And(hn::TableLookupBytes(by_low, hn::And(bytes, hn::Set(d, 15))),
                                  hn::TableLookupBytes(by_high, hn::ShiftRight<4>(bytes)));
    hn::StoreMaskBits(d, hn::Eq(ordinary, hn::Zero(d)), bits + at / 8);
  }
#endif
}

}  // namespace driftgate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace driftgate {

HWY_EXPORT(MarkBytesImpl);

void ByteMarks::Mark(std::string_view text, const Delimiters& delimiters) {
  const size_t needed = (text.size() + 2 * kMarkPadding) / 8;
  if (bits_.size() < needed) bits_.resize(needed);
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  HWY_DYNAMIC_DISPATCH(MarkBytesImpl)(bytes, text.size(), delimiters, bits_.data());
  bits_[text.size() / 8] |= 1 << (text.size() % 8);
}

}  // namespace driftgate
#endif
