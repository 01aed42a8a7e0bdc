#include "lib/sensor/alert_groups.h"

#include <algorithm>

#include "lib/detect/detector.h"
#include "lib/sensor/explanation.h"

namespace driftgate {

void AlertGroups::SetSpan(Duration span) {
  const std::lock_guard lock(mutex_);
  span_ = span;
}

void AlertGroups::SetSuppressions(const std::vector<Suppression>& suppressions) {
  std::vector<Suppression> of_model;
  std::ranges::copy_if(suppressions, std::back_inserter(of_model), [](const Suppression& one) {
    return one.kind.empty() || one.kind == kModelKind;
  });
  SuppressionIndex index(of_model);
  const std::lock_guard lock(mutex_);
  suppressions_ = std::move(index);
}

AlertGroups::Group& AlertGroups::GroupOf(const FlowRecord& flow, Time time, Time now) {
  const size_t groups = open_.size() + due_.size();
  const auto fits = [&](const Key& key, size_t limit) {
    return !key.second.empty() && (groups < limit || open_.contains(key));
  };
  Key key(v1::GROUPING_SOURCE, flow.src_ip);
  if (!fits(key, kMaxGroups)) {
    key = {v1::GROUPING_DESTINATION, flow.dest_ip};
    if (!fits(key, kMaxGroups + kMaxGroups / 4)) key = {v1::GROUPING_TIME, IpAddress()};
  }
  Group& group = open_[key];
  // Only a later flow ends a group: sources give long flows late.
  if (group.alert.flows() > 0 && time - group.start >= span_ && time > group.end &&
      groups < kMaxGroups) {
    due_.push_back(std::exchange(group, {}));
  }
  if (group.alert.flows() == 0) {
    group.key = key;
    group.opened = now;
    group.start = group.end = time;
  }
  return group;
}

void AlertGroups::Add(const FlowBatch& batch, const ModelScores& scores, const ModelPtr& model,
                      FlowId first, Time now) {
  const std::lock_guard lock(mutex_);
  for (size_t row = 0; row < batch.size(); ++row) {
    const Verdict verdict = scores[row];
    const FlowRecord& flow = batch.record(row);
    if (!verdict.alert || HasAddressesAndTime(flow)) continue;
    if (suppressions_.Covers(flow, now)) {
      ++suppressed_flows_;
      continue;
    }
    const Time time = flow.event_time().value_or(now);
    Group& group = GroupOf(flow, time, now);
    v1::Alert& alert = group.alert;
    if (alert.flows() == 0 || verdict.score > alert.verdict().score()) {
      alert.clear_flow();
      batch.ToProto(row, *alert.mutable_flow());
      ToProto(verdict, {first.run, first.number + static_cast<int64_t>(row)},
              *alert.mutable_verdict());
      group.model = model;
    }
    alert.set_flows(alert.flows() + 1);
    group.start = std::min(group.start, time);
    group.end = std::max(group.end, time);
    if (!flow.dest_ip.empty() && group.hosts.size() < kMaxDistinct)
      group.hosts.insert(flow.dest_ip);
    if (flow.dest_port && group.ports.size() < kMaxDistinct) group.ports.insert(*flow.dest_port);
  }
}

AlertGroups::Taken AlertGroups::Take(Time now, bool all) {
  std::vector<Group> groups;
  {
    const std::lock_guard lock(mutex_);
    groups.swap(due_);
    for (auto at = open_.begin(); at != open_.end();) {
      // The clock may have been set back.
      if (all || std::chrono::abs(now - at->second.opened) >= span_) {
        groups.push_back(std::move(open_.extract(at++).mapped()));
      } else {
        ++at;
      }
    }
  }
  std::ranges::stable_sort(groups, {},
                           [](const Group& group) { return std::tie(group.start, group.key); });
  Taken taken;
  for (const Group& group : groups) taken.emplace_back(ToAlert(group), group.model);
  return taken;
}

std::vector<v1::Alert> AlertGroups::Explained(Taken taken) {
  std::vector<v1::Alert> alerts;
  for (auto& [alert, model] : taken) {
    for (v1::FeatureWeight& feature : Explain(*model, alert.flow()))
      *alert.add_features() = std::move(feature);
    alerts.push_back(std::move(alert));
  }
  return alerts;
}

std::vector<v1::Alert> AlertGroups::Peek() {
  const std::lock_guard lock(mutex_);
  std::vector<v1::Alert> alerts;
  for (const Group& group : due_) alerts.push_back(ToAlert(group));
  for (const auto& [key, group] : open_) alerts.push_back(ToAlert(group));
  return alerts;
}

v1::Alert AlertGroups::ToAlert(const Group& group) {
  v1::Alert alert = group.alert;
  alert.set_grouping(group.key.first);
  *alert.mutable_start() = ToProto(group.start);
  *alert.mutable_end() = ToProto(group.end);
  alert.set_dest_hosts(static_cast<int>(group.hosts.size()));
  alert.set_dest_ports(static_cast<int>(group.ports.size()));
  alert.mutable_flow()->clear_label();
  AddCommunityId(*alert.mutable_flow());
  return alert;
}

}  // namespace driftgate
