#include "lib/study/pools.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "lib/adapt/audit.h"
#include "lib/base/text.h"
#include "lib/model/preprocessing.h"

namespace driftgate {
namespace {

constexpr size_t kMaxPoolFlows = 4'000'000;
constexpr size_t kMaxPoolValues = 256'000'000;

struct VectorRef {
  const FeatureRows* rows;
  size_t row;

  bool operator==(const VectorRef& other) const {
    return std::ranges::equal(rows->numbers[row], other.rows->numbers[other.row], {}, CleanNumber,
                              CleanNumber) &&
           std::ranges::equal(rows->categories[row], other.rows->categories[other.row]);
  }
  template <typename H>
  friend H AbslHashValue(H hash, const VectorRef& ref) {
    return H::combine(std::move(hash),
                      VectorHash(ref.rows->numbers[ref.row], ref.rows->categories[ref.row]));
  }
};

absl::Status LoadPool(const std::string& path, bool current, const InputOptions& options,
                      Pools& pools) {
  ASSIGN_OR_RETURN(const auto inputs,
                   Inputs::Open({path}, options, current ? &pools.schema : nullptr));
  pools.schema = inputs->schema();
  FlowBatch& benign = pools.flows[Pools::Index(current, false)] = FlowBatch(pools.schema);
  FlowBatch& attack = pools.flows[Pools::Index(current, true)] = FlowBatch(pools.schema);
  const size_t limit = std::min(
      kMaxPoolFlows, kMaxPoolValues / (pools.schema.numbers_size() + pools.schema.texts_size()));
  FlowBatch batch(pools.schema);
  do {
    batch.Resize(0);
    RETURN_IF_ERROR(inputs->Read(batch, 1024));
    for (size_t row = 0; row < batch.size(); ++row) {
      const v1::Label label = std::exchange(batch.record(row), FlowRecord()).label;
      FlowBatch& pool = label == v1::LABEL_ATTACK ? attack : benign;
      if (IsKnown(label)) pool.Copy(pool.size(), batch, row);
    }
    if (benign.size() + attack.size() > limit) {
      return InvalidArgument("{} is over the limit of {} flows for a pool this wide; sample it",
                             Printable(path), limit);
    }
  } while (!batch.empty());
  const ReadReport& report = inputs->report();
  pools.warnings.insert(pools.warnings.end(), report.warnings.begin(), report.warnings.end());
  if (benign.empty() || attack.empty()) {
    return InvalidArgument(
        "{}: a pool needs both classes, but it has {} benign and {} attack flows; {}",
        Printable(path), benign.size(), attack.size(), LabelAdvice(report));
  }
  return absl::OkStatus();
}

}  // namespace

std::string Pools::Name(size_t index) {
  return fmt::format("the {} pool's {} flows", index >= 2 ? "current" : "reference",
                     index % 2 == 1 ? "attack" : "benign");
}

void NumberVectors(Pools& pools) {
  absl::flat_hash_map<VectorRef, uint32_t> ids;
  for (size_t pool = 0; pool < Pools::kCount; ++pool) {
    const FeatureRows& rows = pools.flows[pool].features();
    pools.vector_ids[pool].clear();
    for (size_t row = 0; row < rows.size(); ++row) {
      pools.vector_ids[pool].push_back(
          ids.emplace(VectorRef{&rows, row}, ids.size()).first->second);
    }
  }
  pools.distinct_vectors = ids.size();
}

absl::StatusOr<Pools> LoadPools(const std::string& reference, const std::string& current,
                                InputOptions options) {
  // The paper's pools have it.
  options.csv.keep_source_port = true;
  Pools pools;
  RETURN_IF_ERROR(LoadPool(reference, /*current=*/false, options, pools));
  RETURN_IF_ERROR(LoadPool(current, /*current=*/true, options, pools));
  NumberVectors(pools);
  return pools;
}

}  // namespace driftgate
