#include "lib/features/feature_conversion.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/flow/community_id.h"
#include "lib/flow/feature_sets.h"
#include "lib/flow/host_context.h"
#include "lib/model/preprocessing.h"
#include "lib/model/vector_hash.h"

namespace driftgate {
namespace {

using google::protobuf::Struct;

// Two tools stamp the start of one flow a little differently.
constexpr Duration kStartSlack = std::chrono::minutes(1);

// Numbers, then texts. A table's column is not a metered feature, whatever it is called.
std::vector<std::string> FeatureKeys(const v1::FeatureSchema& schema) {
  const bool is_table = schema.feature_set() == kTableFeatures;
  std::vector<std::string> keys;
  for (const std::string& name : schema.numbers())
    keys.push_back(is_table ? "number:" + FoldName(name) : name);
  for (const std::string& name : schema.texts()) keys.push_back("text:" + FoldName(name));
  return keys;
}

// Moves the flow's features, which `keys` name, among the spare values.
void MoveToSpare(const std::vector<std::string>& keys, v1::Flow& flow, Struct& spare) {
  auto& values = *spare.mutable_fields();
  auto key = keys.begin();
  for (const double number : flow.numbers()) values[*key++].set_number_value(number);
  for (const std::string& text : flow.texts()) values[*key++].set_string_value(text);
  flow.clear_numbers();
  flow.clear_texts();
}

// The reverse. Every key has a value.
void TakeFromSpare(const std::vector<std::string>& keys, Struct& spare, v1::Flow& flow) {
  for (const std::string& key : keys) {
    const google::protobuf::Value& value = spare.fields().at(key);
    if (value.has_string_value()) {
      flow.add_texts(value.string_value());
    } else {
      flow.add_numbers(value.number_value());
    }
  }
  for (const std::string& key : keys) spare.mutable_fields()->erase(key);
}

// Adds the counters that are missing, if the record has all that they are made of.
void AddCounters(const v1::Flow& flow, Struct& spare) {
  const absl::StatusOr<FlowRecord> record = RecordFromProto(flow);
  if (!record.ok() || !record->start || !record->end || !record->packets_fwd ||
      !record->packets_bwd || !record->bytes_fwd || !record->bytes_bwd || !record->proto ||
      *record->end < *record->start || (HasPorts(*record) && !record->dest_port))
    return;
  const FeatureSet& counters = **FindFeatureSet("counters.v1");
  std::vector<double> numbers(counters.size);
  counters.Compute(*record, {}, numbers);
  auto number = numbers.begin();
  for (const std::string& key : FeatureKeys(counters.Schema())) {
    if (!spare.fields().contains(key)) (*spare.mutable_fields())[key].set_number_value(*number);
    ++number;
  }
}

Duration StartGap(const v1::Flow& a, const v1::Flow& b) {
  return std::chrono::abs(FromProto(a.start()) - FromProto(b.start()));
}

// Host-context features depend on what else was read, so they cannot identify a flow.
bool IdentifiesFlow(std::string_view key) {
  return std::ranges::find(kHostFeatures, key) == kHostFeatures.end();
}

uint64_t SharedKey(const internal::EvidenceRow& row, const std::vector<int>& positions) {
  std::vector<double> numbers = {ToSeconds(FromProto(row.time()).time_since_epoch())};
  for (const int position : positions) numbers.push_back(row.numbers(position));
  return VectorHash(numbers, {});
}

}  // namespace

FlowConverter::FlowConverter(const v1::FeatureSchema& from, v1::FeatureSchema to,
                             std::vector<KeptFlow> flows)
    : to_(std::move(to)), keys_(FeatureKeys(to_)) {
  const std::vector<std::string> old_keys = FeatureKeys(from);
  for (KeptFlow& kept : flows) {
    v1::Flow& flow = *kept.scored.mutable_flow();
    const auto is_complete = [&] {
      return std::ranges::all_of(
          keys_, [&](const std::string& key) { return kept.spare.fields().contains(key); });
    };
    MoveToSpare(old_keys, flow, kept.spare);
    FeatureOrigin origin = FeatureOrigin::kStored;
    if (!is_complete()) {
      if (to_.feature_set() != kTableFeatures) AddCounters(flow, kept.spare);
      origin = is_complete() ? FeatureOrigin::kRecord : FeatureOrigin::kNowhere;
    }
    if (origin == FeatureOrigin::kNowhere && flow.has_community_id() && flow.has_start()) {
      by_community_id_[flow.community_id()].push_back({flows_.size()});
    } else if (origin == FeatureOrigin::kNowhere && !flow.source_id().empty()) {
      by_source_id_[flow.source_id()].push_back({flows_.size()});
    }
    flows_.push_back({std::move(kept), origin});
  }
}

void FlowConverter::Offer(const FlowBatch& batch) {
  v1::Flow offered;
  for (size_t row = 0; row < batch.size(); ++row) {
    const FlowRecord& record = batch.record(row);
    const auto by_tuple = by_community_id_.find(CommunityId(record).value_or(""));
    if (by_tuple != by_community_id_.end() && record.start) {
      batch.ToProto(row, offered);
      for (Wanted& wanted : by_tuple->second) OfferByTuple(offered, wanted);
    }
    if (const auto by_id = by_source_id_.find(record.source_id); by_id != by_source_id_.end()) {
      batch.ToProto(row, offered);
      for (Wanted& wanted : by_id->second) OfferBySourceId(offered, wanted);
    }
  }
}

// A tuple is used again and again, so the nearest start wins.
void FlowConverter::OfferByTuple(const v1::Flow& offered, Wanted& wanted) const {
  const v1::Flow& flow = flows_[wanted.index].flow.scored.flow();
  if (StartGap(flow, offered) < (wanted.match ? StartGap(flow, *wanted.match) : kStartSlack))
    wanted.match = offered;
}

// A source id may be a mere row number, so all else that both flows say must agree.
void FlowConverter::OfferBySourceId(const v1::Flow& offered, Wanted& wanted) const {
  const KeptFlow& kept = flows_[wanted.index].flow;
  const v1::Flow& flow = kept.scored.flow();
  if ((flow.has_start() && offered.has_start() && StartGap(flow, offered) >= kStartSlack) ||
      (flow.has_src_ip() && offered.has_src_ip() && flow.src_ip() != offered.src_ip()) ||
      (flow.has_dest_ip() && offered.has_dest_ip() && flow.dest_ip() != offered.dest_ip()))
    return;
  for (int i = 0; i < offered.numbers_size(); ++i) {
    const auto known = kept.spare.fields().find(keys_[i]);
    if (known != kept.spare.fields().end() && IdentifiesFlow(keys_[i]) &&
        CleanNumber(known->second.number_value()) != CleanNumber(offered.numbers(i)))
      return;
  }
  if (wanted.match && wanted.match->SerializeAsString() != offered.SerializeAsString())
    wanted.ambiguous = true;
  wanted.match = offered;
}

std::vector<FlowConverter::Converted> FlowConverter::Finish() && {
  for (auto* index : {&by_community_id_, &by_source_id_}) {
    for (auto& [id, all_wanted] : *index) {
      for (Wanted& wanted : all_wanted) {
        if (!wanted.match || wanted.ambiguous) continue;
        // The whole vector, as another meter may have cut the flow elsewhere.
        MoveToSpare(keys_, *wanted.match, flows_[wanted.index].flow.spare);
        flows_[wanted.index].origin = FeatureOrigin::kInput;
      }
    }
  }
  for (auto& [kept, origin] : flows_) {
    if (origin != FeatureOrigin::kNowhere)
      TakeFromSpare(keys_, kept.spare, *kept.scored.mutable_flow());
  }
  return std::move(flows_);
}

RowConverter::RowConverter(const v1::FeatureSchema& from, const v1::FeatureSchema& to)
    : subset_(FeatureOrder()) {
  const std::vector<std::string> old_keys = FeatureKeys(from);
  const std::vector<std::string> keys = FeatureKeys(to);
  bool is_subset = true;
  for (int i = 0; i < std::ssize(keys); ++i) {
    const auto old = static_cast<int>(std::ranges::find(old_keys, keys[i]) - old_keys.begin());
    if (old == std::ssize(old_keys)) {
      is_subset = false;
    } else if (i >= to.numbers_size()) {
      subset_->texts.push_back(old - from.numbers_size());
    } else {
      subset_->numbers.push_back(old);
      if (!IdentifiesFlow(keys[i])) continue;
      shared_from_.push_back(old);
      shared_to_.push_back(i);
    }
  }
  if (!is_subset) subset_.reset();
}

void RowConverter::Expect(const internal::EvidenceRow& row) {
  if (!subset_ && !shared_from_.empty()) matches_.try_emplace(SharedKey(row, shared_from_));
}

void RowConverter::Offer(const internal::EvidenceRow& row) {
  const auto found = matches_.find(SharedKey(row, shared_to_));
  if (found == matches_.end()) return;
  Match& match = found->second;
  if (match.row && VectorHash(*match.row) != VectorHash(row)) match.ambiguous = true;
  match.row = row;
}

std::optional<internal::EvidenceRow> RowConverter::Convert(internal::EvidenceRow row) const {
  internal::EvidenceRow features;
  if (subset_) {
    for (const int old : subset_->numbers) features.add_numbers(row.numbers(old));
    for (const int old : subset_->texts) features.add_categories(row.categories(old));
  } else {
    const auto found = matches_.find(SharedKey(row, shared_from_));
    if (found == matches_.end() || found->second.ambiguous) return std::nullopt;
    const std::optional<internal::EvidenceRow>& match = found->second.row;
    if (!match) return std::nullopt;
    features = *match;
  }
  row.mutable_numbers()->Swap(features.mutable_numbers());
  row.mutable_categories()->Swap(features.mutable_categories());
  return row;
}

}  // namespace driftgate
