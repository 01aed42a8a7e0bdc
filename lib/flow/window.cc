#include "lib/flow/window.h"

#include <charconv>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "lib/flow/batch.h"
#include "lib/flow/community_id.h"

namespace driftgate {

std::optional<FlowId> FlowId::Parse(std::string_view text) {
  const size_t dash = text.rfind('-');
  if (dash == std::string_view::npos) return std::nullopt;
  FlowId id{.run = text.substr(0, dash)};
  const auto [end, error] = std::from_chars(text.begin() + dash + 1, text.end(), id.number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return id;
}

std::string FlowId::ToString() const {
  return absl::StrCat(absl::string_view(run.data(), run.size()), "-", number);
}

const internal::Sample& SampleOf(const internal::Window& window, internal::SampleKind kind) {
  for (const internal::Sample& sample : window.samples()) {
    if (sample.kind() == kind) return sample;
  }
  return internal::Sample::default_instance();
}

std::vector<const v1::ScoredFlow*> SampledFlows(const internal::Window& window) {
  std::vector<const v1::ScoredFlow*> flows;
  absl::flat_hash_set<std::string_view> seen;
  for (const internal::Sample& sample : window.samples()) {
    for (const v1::ScoredFlow& flow : sample.flows()) {
      if (seen.insert(flow.verdict().flow_id()).second) flows.push_back(&flow);
    }
  }
  return flows;
}

std::optional<std::string> CommunityIdOf(const v1::Flow& flow) {
  if (!flow.has_src_ip()) return std::nullopt;
  const absl::StatusOr<FlowRecord> record = RecordFromProto(flow);
  return record.ok() ? CommunityId(*record) : std::nullopt;
}

std::pair<Time, Time> TimesAround(const v1::Flow& flow) {
  constexpr Duration kSlack = std::chrono::minutes(1);
  return {FromProto(flow.start()) - kSlack,
          FromProto(flow.has_end() ? flow.end() : flow.start()) + kSlack};
}

v1::FlowEntry ToEntry(v1::ScoredFlow scored) {
  v1::FlowEntry entry;
  entry.mutable_flow()->Swap(scored.mutable_flow());
  entry.mutable_verdict()->Swap(scored.mutable_verdict());
  entry.mutable_flow()->clear_label();
  AddCommunityId(*entry.mutable_flow());
  return entry;
}

internal::EvidenceRow ToEvidence(const v1::ScoredFlow& scored) {
  const v1::Flow& flow = scored.flow();
  internal::EvidenceRow row;
  *row.mutable_numbers() = flow.numbers();
  for (const std::string& text : flow.texts()) row.add_categories(CategoryOf(text));
  row.set_weight(1);
  row.set_flow_id(scored.verdict().flow_id());
  if (flow.has_start()) *row.mutable_time() = flow.start();
  return row;
}

}  // namespace driftgate
