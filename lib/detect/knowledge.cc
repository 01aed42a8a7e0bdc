#include "lib/detect/knowledge.h"

#include <limits>

#include <absl/strings/numbers.h>

#include "lib/base/text.h"

namespace driftgate {
namespace {

// No activity has this protocol with only a server or only a name, so these keys are no activity's.
constexpr uint8_t kEveryService = 255;

uint64_t PeerKey(const IpAddress& peer) {
  return StateKey{.server = peer, .proto = kEveryService}.Fingerprint();
}

uint64_t NameKey(uint64_t name_id) {
  return StateKey{.proto = kEveryService, .name = name_id}.Fingerprint();
}

// All of a host's scans are one activity, but to find its printers is no leave to sweep the
// Internet.
uint64_t ScanKey(uint64_t activity, std::string_view direction, uint32_t port) {
  return Mix(activity ^ StableHash(direction)) + port;
}

}  // namespace

ActivityScorer::ActivityScorer(const internal::ActivityModel& model)
    : version_(model.version()),
      threshold_(model.threshold()),
      attack_shapes_(model.attack_shapes()) {
  if (version_ != 0)
    trees_ = std::make_shared<MemberScorer>(model.trees(), kActivityFeatures, threshold_);
}

double ActivityScorer::Margin(absl::Span<const float> features) const {
  if (trees_ == nullptr || features.size() != kActivityFeatures ||
      (ShapeOf(features) & attack_shapes_) == 0)
    return -std::numeric_limits<double>::infinity();
  FeatureRows rows;
  rows.numbers.Reshape(1, kActivityFeatures);
  rows.categories.Reshape(1, 0);
  std::ranges::copy(features, rows.numbers[0].begin());
  double score = 0;
  trees_->Score(rows, {&score, 1});
  return score - threshold_;
}

absl::Status CheckScope(v1::Scope scope, const v1::Activity& activity) {
  if (!v1::Scope_IsValid(scope))
    return InvalidArgument("the scope must be flow, activity, peer or name");
  if (scope == v1::SCOPE_PEER && !activity.has_peer())
    return InvalidArgument("its activity has no one peer; use the scope activity");
  if (scope == v1::SCOPE_NAME && !activity.has_name())
    return InvalidArgument("no name is known for its server; use the scope activity or peer");
  return absl::OkStatus();
}

std::vector<uint64_t> RulingKeys(const v1::Answer& answer) {
  const v1::Activity& activity = answer.activity();
  const std::optional<IpAddress> peer = IpAddress::Parse(activity.peer());
  std::vector<uint64_t> keys;
  if (answer.scope() == v1::SCOPE_PEER && peer) keys.push_back(PeerKey(*peer));
  if (answer.scope() == v1::SCOPE_NAME) keys.push_back(NameKey(StableHash(activity.name())));
  if (uint64_t id = 0;
      answer.scope() >= v1::SCOPE_ACTIVITY && absl::SimpleHexAtoi(activity.id(), &id))
    keys.push_back(answer.label() == v1::LABEL_BENIGN && !activity.has_peer()
                       ? ScanKey(id, activity.direction(), activity.port())
                       : id);
  return keys;
}

Knowledge::Knowledge(const internal::Knowledge& message) : scorer_(message.model()) {
  for (const Ruling& ruling : message.rulings()) rulings_[ruling.key()] = ruling;
}

const Knowledge::Ruling* Knowledge::Find(const Observation& seen) const {
  if (rulings_.empty()) return nullptr;
  const Connection& flow = seen.flow;
  const Ruling* ruling = FindKey(seen.key.Fingerprint());
  if (ruling == nullptr && seen.folded)
    ruling = FindKey(ScanKey(seen.key.Fingerprint(), NameOf(flow.direction), flow.port));
  // An answer about a lone flow knows its server only by address.
  if (ruling == nullptr && (seen.name != nullptr || seen.folded))
    ruling = FindKey(StateKey{flow.client, flow.server, flow.port, flow.proto}.Fingerprint());
  if (ruling == nullptr && seen.name != nullptr) ruling = FindKey(NameKey(seen.name->id));
  return ruling != nullptr ? ruling : FindKey(PeerKey(flow.peer()));
}

const Knowledge::Ruling* Knowledge::Find(const v1::Activity& activity) const {
  v1::Answer answer;
  *answer.mutable_activity() = activity;
  for (const v1::Scope scope : {v1::SCOPE_ACTIVITY, v1::SCOPE_NAME, v1::SCOPE_PEER}) {
    answer.set_scope(scope);
    for (const uint64_t key : RulingKeys(answer)) {
      if (const Ruling* ruling = FindKey(key)) return ruling;
    }
  }
  return nullptr;
}

const Knowledge::Ruling* Knowledge::FindKey(uint64_t key) const {
  const auto found = rulings_.find(key);
  return found == rulings_.end() ? nullptr : &found->second;
}

}  // namespace driftgate
