#include "lib/adapt/audit.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_set.h>

#include "lib/base/time.h"
#include "lib/model/model.h"

namespace driftgate {
namespace {

// Chance alone moves the count of distinct vectors between two draws of the same traffic.
constexpr double kDistinctShareNeeded = 0.8;

constexpr const char* kUnlikeNovelty =
    "the incumbent is a novelty baseline, which learnt from no labels, so their evidence cannot be "
    "compared";

void CompareClass(std::string_view name, const v1::ClassEvidence& incumbent,
                  const v1::ClassEvidence& challenger, v1::Audit& audit) {
  const int64_t withdrawn = challenger.withdrawn_rows();
  if (challenger.rows() + withdrawn < incumbent.rows()) {
    audit.add_findings(fmt::format("the challenger has {} {} rows against the incumbent's {}",
                                   challenger.rows(), name, incumbent.rows()));
  } else if (static_cast<double>(challenger.distinct_vectors() + withdrawn) <
             kDistinctShareNeeded * static_cast<double>(incumbent.distinct_vectors())) {
    audit.add_findings(
        fmt::format("the challenger has {} distinct {} vectors against the incumbent's {}",
                    challenger.distinct_vectors(), name, incumbent.distinct_vectors()));
  }
}

}  // namespace

v1::Manifest DescribeEvidence(const Evidence& training, const std::array<int64_t, 2>& fresh) {
  v1::Manifest manifest;
  const std::array classes = {manifest.mutable_benign(), manifest.mutable_attack()};
  std::array<absl::flat_hash_set<uint64_t>, 2> vectors;
  std::map<v1::LabelSource, int64_t> sources;
  std::vector<Time> times;
  for (const internal::EvidenceRow& row : training) {
    const size_t index = IsAttack(row) ? 1 : 0;
    classes[index]->set_rows(classes[index]->rows() + 1);
    vectors[index].insert(VectorHash(row));
    ++sources[row.source()];
    if (row.has_time()) times.push_back(FromProto(row.time()));
  }
  for (size_t index = 0; index < classes.size(); ++index) {
    classes[index]->set_distinct_vectors(std::ssize(vectors[index]));
    classes[index]->set_fresh_rows(fresh[index]);
  }
  manifest.set_fresh_share(static_cast<double>(fresh[0] + fresh[1]) /
                           std::max(1.0, static_cast<double>(training.size())));
  if (!times.empty()) {
    *manifest.mutable_earliest() = ToProto(std::ranges::min(times));
    *manifest.mutable_latest() = ToProto(std::ranges::max(times));
  }
  for (const auto& [source, rows] : sources) {
    v1::SourceCount& count = *manifest.add_label_sources();
    count.set_source(source);
    count.set_rows(rows);
  }
  return manifest;
}

v1::Audit CompareManifests(const v1::Manifest& incumbent, const v1::Manifest& challenger) {
  v1::Audit audit;
  *audit.mutable_incumbent() = incumbent;
  *audit.mutable_challenger() = challenger;
  if (!challenger.own_preprocessing()) {
    audit.add_findings("the challenger uses preprocessing that was fitted on other rows");
  }
  if (incumbent.learner() == kNoveltyLearner && challenger.learner() != kNoveltyLearner)
    audit.add_findings(kUnlikeNovelty);
  CompareClass("benign", incumbent.benign(), challenger.benign(), audit);
  CompareClass("attack", incumbent.attack(), challenger.attack(), audit);
  audit.set_comparable(audit.findings().empty());
  return audit;
}

std::optional<std::string> FirstShortfall(const v1::Audit& audit) {
  for (const std::string& finding : audit.findings()) {
    if (finding != kUnlikeNovelty) return finding;
  }
  return std::nullopt;
}

VectorSet TrainingVectors(const internal::ModelBundle& model) {
  VectorSet vectors;
  for (const internal::EvidenceRow& row : model.training()) vectors.insert(VectorHash(row));
  return vectors;
}

int CountSharedVectors(const Evidence& probe, const internal::ModelBundle& model) {
  const VectorSet trained_on = TrainingVectors(model);
  return static_cast<int>(std::ranges::count_if(probe, [&](const internal::EvidenceRow& row) {
    return trained_on.contains(VectorHash(row));
  }));
}

}  // namespace driftgate
