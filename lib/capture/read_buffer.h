#pragma once

#include <cstdint>
#include <vector>

#include "lib/base/file.h"
#include "lib/capture/bytes.h"

namespace driftgate {

ReadBytes ReadingOf(File file);

// The bytes of a file, taken where they lie. What is in hand lasts until the next call of Holds.
class ReadBuffer {
 public:
  // So much stays in the cache. The buffer grows only when more is asked for at once.
  static constexpr size_t kUsualBytes = 1 << 17;

  explicit ReadBuffer(ReadBytes read) : read_(std::move(read)), buffer_(kUsualBytes) {}

  // Whether so many bytes are in hand, after reading more if need be.
  bool Holds(size_t size) { return unread_.size() >= size || Refill(size); }
  Bytes in_hand() const { return unread_; }
  // They must be in hand.
  Bytes Take(size_t size) { return std::exchange(unread_, unread_.subspan(size)).first(size); }
  // Whether there were so many.
  bool Skip(size_t size);

  // A view for libraries that take a FILE. It must not outlive this.
  File AsFile();

 private:
  bool Refill(size_t size);

  ReadBytes read_;
  std::vector<uint8_t> buffer_;
  Bytes unread_;
};

}  // namespace driftgate
