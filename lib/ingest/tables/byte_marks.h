// Finds the delimiters of a text many bytes at a time, with the best instruction set at run time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace driftgate {

// This many readable bytes must follow a text that is marked.
inline constexpr size_t kMarkPadding = 64;

// The bytes to mark: control characters, all that is not ASCII, and some others.
class Delimiters {
 public:
  explicit constexpr Delimiters(std::string_view others) {
    for (int byte = ' '; byte < 0x80; ++byte) {
      if (others.find(static_cast<char>(byte)) == std::string_view::npos)
        ordinary_[byte % 16] |= 1 << (byte / 16);
    }
  }

  constexpr bool Contains(uint8_t byte) const {
    return (ordinary_[byte % 16] >> (byte / 16) & 1) == 0;
  }
  // For each low half of a byte, a bit for each high half that makes it no delimiter.
  const std::array<uint8_t, 16>& ordinary() const { return ordinary_; }

 private:
  std::array<uint8_t, 16> ordinary_{};
};

// Where the delimiters of one text are. Its end counts as one. Reuses its memory.
class ByteMarks {
 public:
  void Mark(std::string_view text, const Delimiters& delimiters);

  // The first delimiter at or after `at`, which is within the text or at its end.
  size_t Next(size_t at) const {
    for (;; at = at / 8 * 8 + 64) {
      if (const uint64_t marks = From(at); marks != 0) return at + std::countr_zero(marks);
    }
  }

  // A bit for the byte at `at`, and for each later one before `at / 8 * 8 + 64`. Those past the
  // text's end mean nothing.
  uint64_t From(size_t at) const {
    static_assert(std::endian::native == std::endian::little);
    uint64_t word = 0;
    std::memcpy(&word, &bits_[at / 8], sizeof word);
    return word >> (at % 8);
  }

 private:
  std::vector<uint8_t> bits_;
};

}  // namespace driftgate
