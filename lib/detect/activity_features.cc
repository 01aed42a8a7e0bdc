#include "lib/detect/activity_features.h"

#include <cmath>

#include "lib/activity/ports.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

float Log(auto value) {
  return std::log1p(static_cast<float>(std::max<decltype(value)>(value, 0)));
}

std::optional<Rhythm::Summary> RhythmOf(const Activity& activity) {
  if (activity.rhythm.check_ins() < Rhythm::kFewestCheckIns) return std::nullopt;
  return activity.rhythm.Summarize();
}

std::string SummaryOf(const Observation& seen) {
  const Activity& activity = seen.activity;
  const std::string span = SpanWords(activity.last_seen - activity.first_seen);
  if (seen.folded) {
    return fmt::format("{} in {} to services that it had not used before and that did not answer.",
                       CountWords(activity.flows, "attempt"), span);
  }
  std::string text = fmt::format("{} {} {} in {}", CountWords(activity.flows, "flow"),
                                 seen.flow.inbound() ? "from" : "to", Service(seen).Words(), span);
  if (const auto rhythm = RhythmOf(activity);
      rhythm && rhythm->timing != Rhythm::Timing::kIrregular)
    text += ", about every " + SpanWords(rhythm->gap);
  if (activity.failed > 0)
    text += fmt::format(", {} of them in vain", NumberWords(activity.failed));
  text += fmt::format("; the client sent {} and got {}", ByteWords(activity.bytes_up),
                      ByteWords(activity.bytes_down));
  const int64_t others = seen.peer.hosts.count() - 1;
  if (others < 0) return text + ".";
  return text + (others == 0 ? "; no other host uses it."
                             : fmt::format("; used by {} too.", CountWords(others, "other host")));
}

}  // namespace

ActivityFeatures FeaturesOfActivity(const Observation& seen) {
  const Connection& flow = seen.flow;
  const Activity& activity = seen.activity;
  const auto flag = [](bool holds) { return holds ? 1.F : 0.F; };
  const std::optional<Rhythm::Summary> rhythm = RhythmOf(activity);
  const Duration age = flow.start - activity.first_seen;
  return {
      flag(flow.inbound()),
      flag(flow.internal()),
      flag(seen.folded),
      flag(flow.proto == kTcp),
      flag(IsEverydayPort(flow.port)),
      Log(int{flow.port}),
      Log(activity.flows),
      static_cast<float>(activity.failed) / static_cast<float>(activity.flows),
      Log(activity.bytes_up / activity.flows),
      Log(activity.bytes_down / activity.flows),
      Log(activity.bytes_up) - Log(activity.bytes_down),
      Log(flow.bytes_up),
      Log(flow.bytes_down),
      Log(flow.packets_up),
      Log(flow.bytes_up / std::max<int64_t>(flow.packets_up, 1)),
      Log(ToSeconds(flow.duration())),
      Log(ToSeconds(rhythm ? rhythm->gap : age / std::max<int64_t>(activity.flows - 1, 1))),
      rhythm ? static_cast<float>(rhythm->timing) : -1.F,
      rhythm ? flag(rhythm->steady_sizes) : -1.F,
      Log(seen.peer.hosts.count()),
      // 1 for a name, -1 for none where names can be seen.
      seen.name != nullptr ? 1.F : -flag(seen.names_visible),
      Log(seen.peer.names.count()),
      flag(seen.host.browses()),
      flag(seen.host.in_a_swarm()),
  };
}

uint32_t ShapeOf(absl::Span<const float> features) {
  const auto bit = [&](size_t index) { return features[index] > 0 ? 1U << index : 0; };
  return 1U << (bit(0) | bit(1) | bit(2));
}

v1::Activity DescribeActivity(const Connection& flow) {
  v1::Activity described;
  described.set_id(StateKey{flow.client, flow.server, flow.port, flow.proto}.Id());
  described.set_host(flow.host().ToString());
  described.set_peer(flow.peer().ToString());
  if (flow.port != 0) described.set_port(flow.port);
  described.set_proto(flow.proto);
  described.set_direction(NameOf(flow.direction));
  return described;
}

v1::Activity DescribeActivity(const Observation& seen) {
  const Activity& activity = seen.activity;
  v1::Activity described = DescribeActivity(seen.flow);
  described.set_id(seen.key.Id());
  if (seen.folded) {
    described.clear_peer();
  } else if (seen.name != nullptr) {
    described.set_name(seen.name->text);
  }
  described.set_flows(activity.flows);
  described.set_failed_flows(activity.failed);
  described.set_bytes(activity.bytes_up + activity.bytes_down);
  described.set_bytes_up(activity.bytes_up);
  *described.mutable_first_seen() = ToProto(activity.first_seen);
  *described.mutable_last_seen() = ToProto(activity.last_seen);
  described.set_summary(SummaryOf(seen));
  if (seen.peer.hosts.count() > 0) described.set_other_hosts(seen.peer.hosts.count() - 1);
  for (const double gap : activity.rhythm.Gaps()) described.add_gaps(gap);
  return described;
}

}  // namespace driftgate
