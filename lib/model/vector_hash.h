#pragma once

#include <cstdint>
#include <span>

#include <absl/container/flat_hash_set.h>

#include "driftgate/internal/bundle.pb.h"

namespace driftgate {

// Equal for rows with the same features, whatever their labels. -0 counts as 0.
uint64_t VectorHash(std::span<const double> numbers, std::span<const uint64_t> categories);
uint64_t VectorHash(const internal::EvidenceRow& row);

// Feature vectors, by VectorHash.
using VectorSet = absl::flat_hash_set<uint64_t>;

}  // namespace driftgate
