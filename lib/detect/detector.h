#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "driftgate/v1/incident.pb.h"
#include "lib/activity/activities.h"
#include "lib/detect/options.h"

namespace driftgate {

// One detector's statement about one activity, as it stands. See v1::Finding.
struct Finding {
  // About the observed activity: everything is filled in but the summary.
  static Finding Of(const Observation& seen, v1::Severity severity);

  // Which of the host's findings of this kind it is.
  StateKey key;
  IpAddress host;
  v1::Severity severity = v1::SEVERITY_INFO;
  IpAddress peer;
  std::optional<uint16_t> port;
  std::optional<uint8_t> proto;
  std::string name;
  int64_t flows = 0;
  Time first_seen;
  Time last_seen;
  // How many distinct servers and ports its flows went to.
  int64_t servers = 1;
  int64_t ports = 1;
  std::optional<int64_t> other_hosts;
  std::vector<double> gaps;
  std::string indicator;
  std::string indicator_source;
  // That of its latest flow, which Detection sets.
  std::optional<StateKey> activity;
  // One plain sentence with the numbers. Most findings are replaced before anyone asks for it, so
  // it is a function, which must hold copies of what it needs.
  std::function<std::string()> summary;
};

// Who takes a flow for an attack, other than a detector. Of several, the last here counts.
enum class Accuser : uint8_t { kFlowModel, kActivityModel, kAnalyst };

// What a detector is made with. All of it outlives the detector.
struct DetectorContext {
  // For a table that has an entry for each activity of some sort.
  size_t table_capacity() const { return options.max_activities / 4; }

  const DetectionOptions& options;
  const HomeNetworks& home;
  const Activities& activities;
  // Whatever a detector must remember goes into a StateTable here, which bounds and stores it.
  StateTables& tables;
};

// Looks at traffic one flow or sighting at a time, and knows nothing of what becomes of its
// findings. It returns a finding each time that the finding gains a flow. It has no clock: the same
// input gives the same findings.
class Detector {
 public:
  virtual ~Detector() = default;

  virtual std::optional<Finding> OnFlow(const Observation&) { return std::nullopt; }
  // After every detector's OnFlow, if a model or an analyst takes the flow for an attack.
  virtual std::optional<Finding> OnAccusal(const Observation&, Accuser) { return std::nullopt; }
  virtual std::optional<Finding> OnLookup(const NameSighting&) { return std::nullopt; }
  // The name that a client asked a server for, in TLS or HTTP.
  virtual std::optional<Finding> OnServerName(const NameSighting&) { return std::nullopt; }
  virtual std::optional<Finding> OnSignature(const SignatureAlert&) { return std::nullopt; }
};

// A kind of finding. Each is defined in its detector's file and listed in kinds.h.
struct Kind {
  std::string_view name;
  // For EVE alerts. The ids are in the range that rule sets leave for local use, and the categories
  // are Suricata's.
  int signature_id;
  std::string_view title;
  std::string_view category;
  // In MITRE ATT&CK. Empty if there is no one technique.
  std::string_view technique;
  // Whether whoever dismisses one such finding means all of the host's, as with a scanner's.
  bool dismissed_together;
  std::unique_ptr<Detector> (*make)(const DetectorContext&);
  // Whether it rests on outside knowledge, and so is found even in what an analyst called benign.
  bool outranks_answers = false;
};

template <typename T>
std::unique_ptr<Detector> MakeDetector(const DetectorContext& context) {
  return std::make_unique<T>(context);
}

inline constexpr std::string_view kIndicatorKindName = "indicator";
inline constexpr std::string_view kModelKind = "model";
inline constexpr std::string_view kAnswerKind = "answer";

std::span<const Kind> Kinds();
// In any letter case.
absl::StatusOr<const Kind*> FindKind(std::string_view name);

}  // namespace driftgate
