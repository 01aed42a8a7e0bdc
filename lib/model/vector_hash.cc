#include "lib/model/vector_hash.h"

#include <bit>

#include "lib/model/preprocessing.h"

namespace driftgate {

uint64_t VectorHash(std::span<const double> numbers, std::span<const uint64_t> categories) {
  uint64_t hash = 0;
  const auto mix = [&](uint64_t word) {
    hash = (hash ^ word ^ (word >> 32)) * 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 29)) + 1;
  };
  for (const double number : numbers) mix(std::bit_cast<uint64_t>(CleanNumber(number) + 0.0));
  for (const uint64_t category : categories) mix(category);
  return hash;
}

uint64_t VectorHash(const internal::EvidenceRow& row) {
  return VectorHash({row.numbers().data(), static_cast<size_t>(row.numbers_size())},
                    {row.categories().data(), static_cast<size_t>(row.categories_size())});
}

}  // namespace driftgate
