#include "lib/capture/read_buffer.h"

#include <algorithm>
#include <cstring>

namespace driftgate {

ReadBytes ReadingOf(File file) {
  return [shared = std::shared_ptr<std::FILE>(std::move(file))](std::span<char> buffer) {
    return std::fread(buffer.data(), 1, buffer.size(), shared.get());
  };
}

bool ReadBuffer::Skip(size_t size) {
  while (size > 0 && Holds(1)) size -= Take(std::min(size, unread_.size())).size();
  return size == 0;
}

File ReadBuffer::AsFile() {
  const auto read = [](void* self, char* out, size_t size) -> ssize_t {
    auto& buffer = *static_cast<ReadBuffer*>(self);
    if (!buffer.Holds(1)) return 0;
    const Bytes taken = buffer.Take(std::min(size, buffer.unread_.size()));
    std::memcpy(out, taken.data(), taken.size());
    return std::ssize(taken);
  };
  return File(fopencookie(this, "r", {.read = read}));
}

bool ReadBuffer::Refill(size_t size) {
  size_t held = unread_.size();
  if (held > 0) std::memmove(buffer_.data(), unread_.data(), held);
  if (size > buffer_.size()) buffer_.resize(size);
  for (size_t added = 1; held < size && added > 0; held += added)
    added = read_({reinterpret_cast<char*>(buffer_.data()) + held, buffer_.size() - held});
  unread_ = Bytes(buffer_).first(held);
  return held >= size;
}

}  // namespace driftgate
