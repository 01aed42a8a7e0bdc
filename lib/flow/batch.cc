#include "lib/flow/batch.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/flow/community_id.h"

namespace driftgate {

absl::StatusOr<IpAddress> CheckedAddress(const std::string& text) {
  if (text.empty()) return IpAddress();
  if (const auto address = IpAddress::Parse(text)) return *address;
  return InvalidArgument("{} is not an IP address", Quote(text));
}

absl::StatusOr<Time> CheckedTime(const google::protobuf::Timestamp& time) {
  if (!FromEpochSeconds(static_cast<double>(time.seconds())) || time.nanos() < 0 ||
      time.nanos() > 999'999'999) {
    return InvalidArgument("a time is outside the years 1970 to 9999");
  }
  return FromProto(time);
}

uint64_t CategoryOf(std::string_view text) {
  std::array<char, kMaxTextBytes> lower;
  text = text == "-" ? "" : text.substr(0, lower.size());
  std::ranges::transform(text, lower.begin(), absl::ascii_tolower);
  return StableHash({lower.data(), text.size()});
}

void FlowBatch::Reset(const v1::FeatureSchema& schema) {
  features_.numbers.Reshape(0, schema.numbers_size());
  features_.categories.Reshape(0, schema.texts_size());
  texts_.Reshape(0, schema.texts_size());
  records_.Resize(0);
  sightings_.clear();
}

void FlowBatch::Resize(size_t size) {
  features_.numbers.Resize(size);
  features_.categories.Resize(size);
  texts_.Resize(size);
  records_.Resize(size);
}

size_t FlowBatch::Add() {
  const size_t row = size();
  Resize(row + 1);
  record(row).Clear();
  return row;
}

absl::Status FlowBatch::Add(const v1::Flow& flow, const FeatureOrder& order) {
  if (flow.numbers_size() != std::ssize(order.numbers) ||
      flow.texts_size() != std::ssize(order.texts)) {
    return InvalidArgument(
        "it has {} and {}, but the schema names {} and {}", Counted(flow.numbers_size(), "number"),
        Counted(flow.texts_size(), "text"), order.numbers.size(), order.texts.size());
  }
  const auto too_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  if (too_long(flow.source_id()) || std::ranges::any_of(flow.texts(), too_long)) {
    return InvalidArgument("a text or the source id is over the limit of {} bytes", kMaxTextBytes);
  }
  ASSIGN_OR_RETURN(FlowRecord checked, RecordFromProto(flow));
  const size_t row = Add();
  record(row) = std::move(checked);
  std::ranges::transform(order.numbers, numbers(row).begin(),
                         [&](int position) { return flow.numbers(position); });
  for (size_t i = 0; i < order.texts.size(); ++i) SetText(row, i, flow.texts(order.texts[i]));
  return absl::OkStatus();
}

void FlowBatch::Copy(size_t row, const FlowBatch& from, size_t from_row) {
  if (row >= size()) Resize(row + 1);
  std::ranges::copy(from.features_.numbers[from_row], features_.numbers[row].begin());
  std::ranges::copy(from.features_.categories[from_row], features_.categories[row].begin());
  std::ranges::copy(from.texts_[from_row], texts_[row].begin());
  record(row) = from.record(from_row);
}

void FlowBatch::SetText(size_t row, size_t column, std::string_view text) {
  texts_[row][column] = text;
  features_.categories[row][column] = CategoryOf(text);
}

void FlowBatch::ToProto(size_t row, v1::Flow& flow) const {
  RecordToProto(record(row), flow);
  flow.mutable_numbers()->Add(features_.numbers[row].begin(), features_.numbers[row].end());
  for (const std::string& text : texts_[row]) flow.add_texts(text);
}

void RecordToProto(const FlowRecord& record, v1::Flow& flow) {
  const FlowRecord& r = record;
  flow.Clear();
  if (!r.src_ip.empty()) flow.set_src_ip(r.src_ip.ToString());
  if (!r.dest_ip.empty()) flow.set_dest_ip(r.dest_ip.ToString());
  if (r.src_port) flow.set_src_port(*r.src_port);
  if (r.dest_port) flow.set_dest_port(*r.dest_port);
  if (r.proto) flow.set_proto(*r.proto);
  if (r.start) *flow.mutable_start() = driftgate::ToProto(*r.start);
  if (r.end) *flow.mutable_end() = driftgate::ToProto(*r.end);
  if (r.packets_fwd) flow.set_packets_fwd(*r.packets_fwd);
  if (r.packets_bwd) flow.set_packets_bwd(*r.packets_bwd);
  if (r.bytes_fwd) flow.set_bytes_fwd(*r.bytes_fwd);
  if (r.bytes_bwd) flow.set_bytes_bwd(*r.bytes_bwd);
  if (!r.source_id.empty()) flow.set_source_id(r.source_id);
  if (r.label != v1::LABEL_UNSPECIFIED) flow.set_label(r.label);
  if (r.outcome != v1::OUTCOME_UNSPECIFIED) flow.set_outcome(r.outcome);
  if (r.src_local) flow.set_src_local(true);
  if (r.dest_local) flow.set_dest_local(true);
}

absl::StatusOr<FlowRecord> RecordFromProto(const v1::Flow& flow) {
  if (flow.src_port() > UINT16_MAX || flow.dest_port() > UINT16_MAX || flow.proto() > UINT8_MAX) {
    return InvalidArgument("a port is over 65535 or the protocol is over 255");
  }
  if (!v1::Label_IsValid(flow.label())) return InvalidArgument("its label is not a known value");
  if (!v1::Outcome_IsValid(flow.outcome()))
    return InvalidArgument("its outcome is not a known value");
  FlowRecord r;
  ASSIGN_OR_RETURN(r.src_ip, CheckedAddress(flow.src_ip()));
  ASSIGN_OR_RETURN(r.dest_ip, CheckedAddress(flow.dest_ip()));
  if (flow.has_src_port()) r.src_port = flow.src_port();
  if (flow.has_dest_port()) r.dest_port = flow.dest_port();
  if (flow.has_proto()) r.proto = flow.proto();
  if (flow.has_start()) {
    ASSIGN_OR_RETURN(r.start, CheckedTime(flow.start()));
  }
  if (flow.has_end()) {
    ASSIGN_OR_RETURN(r.end, CheckedTime(flow.end()));
  }
  if (flow.has_packets_fwd()) r.packets_fwd = flow.packets_fwd();
  if (flow.has_packets_bwd()) r.packets_bwd = flow.packets_bwd();
  if (flow.has_bytes_fwd()) r.bytes_fwd = flow.bytes_fwd();
  if (flow.has_bytes_bwd()) r.bytes_bwd = flow.bytes_bwd();
  r.source_id = flow.source_id();
  r.label = flow.label();
  r.outcome = flow.outcome();
  r.src_local = flow.src_local();
  r.dest_local = flow.dest_local();
  return r;
}

void AddCommunityId(v1::Flow& flow) {
  const absl::StatusOr<FlowRecord> record = RecordFromProto(flow);
  if (!record.ok()) return;
  if (const auto id = CommunityId(*record)) flow.set_community_id(*id);
}

}  // namespace driftgate
