#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>

#include "driftgate/internal/indicators.pb.h"
#include "lib/base/status.h"
#include "lib/flow/address.h"

namespace driftgate {

// One list. Its entries stay in their wire form, which takes a tenth of the memory.
class Indicators {
 public:
  Indicators();

  // The stored form, and back. Unpacking checks it.
  std::string Pack() const;
  static absl::StatusOr<Indicators> Unpack(std::string_view packed);

  // The source and the expiry. It has no entries.
  internal::Indicators& head() { return head_; }
  const internal::Indicators& head() const { return head_; }

  void Add(const internal::Indicator& entry);
  int size() const { return size_; }
  // Calls `take` with each entry and its place, from which Read gives it again.
  void ForEach(absl::FunctionRef<void(const internal::Indicator&, uint32_t)> take) const;
  // Returns the place of the next.
  uint32_t Read(uint32_t place, internal::Indicator& entry) const;

 private:
  internal::Indicators head_;
  // An internal::Indicators that has only entries.
  std::string entries_;
  int size_ = 0;
};

IpAddress AddressOf(const internal::Indicator& indicator);
// "evil.example", "192.0.2.1" or "192.0.2.0/24".
std::string IndicatorText(const internal::Indicator& indicator);

}  // namespace driftgate
