#include "lib/fleet/rollout.h"

#include <algorithm>
#include <vector>

#include "lib/base/text.h"

namespace driftgate {
namespace {

std::vector<std::string> BusiestTenth(const Contacts& contacts, Time now) {
  std::vector<std::string> names;
  for (const auto& [name, contact] : contacts) {
    if (contact.IsRecent(now) && contact.report.refusal().empty()) names.push_back(name);
  }
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
    const double rate = contacts.at(name).report.flows_per_second();
    // A sensor may say anything, and a NaN would break the sort.
    return rate > 0 ? rate : 0;
  });
  names.resize((names.size() + 9) / 10);
  return names;
}

// Empty once the canaries have done their part.
std::string AwaitCanaries(const std::vector<std::string>& canaries, int64_t version,
                          const Contacts& contacts, Duration soak, Time now) {
  if (canaries.empty()) return "a sensor to come into contact, as its canary";
  Time last_flow;
  for (const auto& [name, contact] : contacts) last_flow = std::max(last_flow, contact.last_flow);
  size_t soaked = 0;
  std::vector<std::string> silent;
  for (const std::string& name : canaries) {
    const auto found = contacts.find(name);
    if (found == contacts.end() || !found->second.IsRecent(now)) {
      silent.push_back(name);
      continue;
    }
    const Contact& contact = found->second;
    if (!contact.report.refusal().empty())
      return fmt::format("canary {} to take it: {}", name, contact.report.refusal());
    // Where no sensor has flows there is nothing to show, and nothing to harm.
    const bool has_scored = contact.last_flow > contact.serving_since ||
                            last_flow <= contact.serving_since + 3 * kReportInterval;
    if (contact.report.model_version() == version && has_scored &&
        contact.time - contact.serving_since >= soak)
      ++soaked;
  }
  if (2 * soaked > canaries.size()) return "";
  if (2 * silent.size() >= canaries.size())
    return fmt::format("contact with canary {}, or others in fleet.canaries", QuoteSome(silent));
  return fmt::format("its canaries to have scored flows with it for {:g} s", ToSeconds(soak));
}

}  // namespace

Stage NextStage(const internal::Order& last, const internal::Deployment& wanted,
                const Contacts& contacts, const RolloutOptions& options, Time now) {
  const int64_t released = last.deployment().incumbent_version();
  const int64_t newest = std::max(released, last.canary_deployment().incumbent_version());
  const int64_t version = wanted.incumbent_version();
  Stage stage;
  *stage.order.mutable_deployment() = wanted;
  if (released == 0 || version == released || version < newest || options.soak == Duration())
    return stage;

  std::vector<std::string> canaries = options.canaries;
  // They stay the same: a model that kills its canary must not be handed to the next sensor.
  if (canaries.empty()) canaries.assign(last.canaries().begin(), last.canaries().end());
  if (canaries.empty()) canaries = BusiestTenth(contacts, now);
  stage.waiting_for = AwaitCanaries(canaries, version, contacts, options.soak, now);
  if (stage.waiting_for.empty()) return stage;
  stage.order.mutable_canary_deployment()->Swap(stage.order.mutable_deployment());
  stage.order.mutable_deployment()->set_incumbent_version(released);
  stage.order.mutable_canaries()->Add(canaries.begin(), canaries.end());
  return stage;
}

const internal::Deployment& DeploymentFor(const internal::Order& order, const std::string& sensor) {
  return std::ranges::count(order.canaries(), sensor) > 0 ? order.canary_deployment()
                                                          : order.deployment();
}

std::vector<int64_t> VersionsOf(const internal::Deployment& deployment) {
  if (deployment.incumbent_version() == 0) return {};
  std::vector<int64_t> versions = {deployment.incumbent_version()};
  std::ranges::copy(deployment.shadow_versions(), std::back_inserter(versions));
  return versions;
}

}  // namespace driftgate
