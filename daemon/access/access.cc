#include "daemon/access/access.h"

#include <algorithm>
#include <array>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <openssl/rand.h>

#include "lib/base/codec.h"
#include "lib/base/enum_name.h"
#include "lib/base/text.h"

namespace driftgate {

struct AccessRule {
  std::string_view rpc;
  // A bit for each role that may make the call.
  unsigned roles = 0;
  bool is_stream = false;
};

namespace {

// The roles that may make a call besides the operator's, which may make any that has a rule.
constexpr unsigned kOperators = 1U << v1::ROLE_OPERATOR;
constexpr unsigned kSensors = 1U << v1::ROLE_SENSOR | kOperators;
constexpr unsigned kAnalysts = 1U << v1::ROLE_ANALYST | kOperators;
constexpr unsigned kViewers = 1U << v1::ROLE_VIEWER | kAnalysts;

constexpr auto kAccessRules = std::to_array<AccessRule>({
    {"GetCaller", kViewers | kSensors},
    {"GetStatus", kViewers | kSensors},

    {"ScoreFlows", kSensors, true},
    {"SubmitSignatureHits", kSensors},

    {"FindFlows", kViewers},
    {"GetContributors", kViewers},
    {"GetIncident", kViewers},
    {"GetMetrics", kViewers},
    {"GetModel", kViewers},
    {"GetProbe", kViewers},
    {"GetProposal", kViewers},
    {"GetTeamwork", kViewers},
    {"GetTimeline", kViewers},
    {"ListActivities", kViewers},
    {"ListActivityHours", kViewers},
    {"ListActivityProposals", kViewers},
    {"ListAlerts", kViewers},
    {"ListAnswers", kViewers},
    {"ListIncidents", kViewers},
    {"ListIndicatorLists", kViewers},
    {"ListLabelRequests", kViewers},
    {"ListLabelRules", kViewers},
    {"ListLabels", kViewers},
    {"ListModels", kViewers},
    {"ListProposals", kViewers},
    {"ListSuppressions", kViewers},
    {"ListWindows", kViewers},
    {"WatchEvents", kViewers, true},

    {"AssignIncident", kAnalysts},
    {"ClaimQuestion", kAnalysts},
    {"CloseIncident", kAnalysts},
    {"ConfirmIncident", kAnalysts},
    {"CreateAnswer", kAnalysts},
    {"CreateLabelRule", kAnalysts},
    {"CreateSuppression", kAnalysts},
    {"DismissIncident", kAnalysts},
    {"EndIndicatorList", kAnalysts},
    {"EndSuppression", kAnalysts},
    {"ImportIndicators", kAnalysts, true},
    {"ImportLabels", kAnalysts},
    {"NoteIncident", kAnalysts},
    {"ReleaseQuestion", kAnalysts},
    {"ReopenIncident", kAnalysts},
    {"RetractAnswer", kAnalysts},
    {"RetractLabelRule", kAnalysts},
    {"RetractLabels", kAnalysts},
    {"SubmitLabels", kAnalysts},
    {"SubmitProbeLabels", kAnalysts},

    {"Backup", kOperators, true},
    {"ChangeActivityModel", kOperators},
    {"CreateToken", kOperators},
    {"TestOutputs", kOperators},
    // Whoever has the model can search for flows that it misses.
    {"ExportModel", kOperators, true},
    {"Freeze", kOperators},
    {"ImportModel", kOperators, true},
    {"ListTokens", kOperators},
    {"Promote", kOperators},
    {"Reject", kOperators},
    {"Retrain", kOperators},
    {"RevokeToken", kOperators},
    {"Rollback", kOperators},
    {"Unfreeze", kOperators},
});

// A call that the table lacks is for no role.
AccessRule RuleOf(std::string_view rpc) {
  const auto* rule = std::ranges::find(kAccessRules, rpc, &AccessRule::rpc);
  return rule == kAccessRules.end() ? AccessRule{rpc} : *rule;
}

// A fleet's sensor has no labels, proposals or registry.
constexpr auto kCallsOfSensors = std::to_array<std::string_view>(
    {"Backup", "CreateToken", "GetCaller", "GetMetrics", "GetStatus", "ListAlerts", "ListTokens",
     "RevokeToken", "ScoreFlows", "WatchEvents"});

absl::Status CheckOffered(v1::DaemonRole role, std::string_view rpc) {
  if (role == v1::DAEMON_ROLE_SENSOR && std::ranges::count(kCallsOfSensors, rpc) == 0)
    return FailedPrecondition("this daemon is a sensor; call {} on its coordinator", rpc);
  if (role == v1::DAEMON_ROLE_COORDINATOR && rpc == "ScoreFlows")
    return FailedPrecondition("this daemon is a coordinator; send flows to one of its sensors");
  return absl::OkStatus();
}

constexpr double kBurstSeconds = 2;

absl::Status UnknownToken() {
  return absl::UnauthenticatedError("the token is unknown, or has been revoked");
}

}  // namespace

absl::StatusOr<std::string> NewSecret() {
  std::string bytes(32, 0);
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) !=
      1)
    return absl::InternalError("the system gave no random bytes");
  return "dg_" + absl::WebSafeBase64Escape(bytes);
}

absl::StatusOr<std::string> Access::Pass::Author(const std::string& claimed) const {
  if (claimed.size() > kMaxTextBytes)
    return InvalidArgument("the author's name is over the limit of {} bytes", kMaxTextBytes);
  if (hash_.empty()) return claimed.empty() ? "local" : claimed;
  if (claimed.empty() || claimed == caller_.name()) return caller_.name();
  return fmt::format("{} (for {})", caller_.name(), claimed);
}

absl::Status Access::Pass::Check() const {
  if (hash_.empty()) return absl::OkStatus();
  const std::lock_guard lock(access_->mutex_);
  return access_->tokens_.contains(hash_) ? absl::OkStatus() : UnknownToken();
}

void Access::SetLimits(const ApiLimits& limits) {
  const std::lock_guard lock(mutex_);
  limits_ = limits;
}

void Access::SetTokens(TokensByHash tokens) {
  const std::lock_guard lock(mutex_);
  tokens_ = std::move(tokens);
  std::erase_if(usage_, [&](const auto& entry) {
    return entry.second.streams == 0 && !tokens_.contains(entry.first);
  });
}

Refusals Access::refusals() const {
  const std::lock_guard lock(mutex_);
  return refusals_;
}

absl::StatusOr<Access::Pass> Access::Identify(const Credentials& credentials) {
  Pass pass;
  pass.access_ = this;
  pass.caller_.set_role(v1::ROLE_OPERATOR);
  // A token counts on the socket too, so that a local program can hold itself to a role.
  if (credentials.on_socket && credentials.authorization.empty()) return pass;
  constexpr absl::string_view kScheme = "bearer ";
  if (!absl::StartsWithIgnoreCase(std::string(credentials.authorization), kScheme)) {
    return absl::UnauthenticatedError(
        "a token is needed, as `authorization: Bearer SECRET` or in DRIFTGATE_TOKEN; `driftgate "
        "tokens create` makes one");
  }
  pass.hash_ = Sha256(Trim(credentials.authorization.substr(kScheme.size())));
  const auto token = tokens_.find(pass.hash_);
  if (token == tokens_.end()) return UnknownToken();
  pass.caller_.set_name(token->second.name());
  pass.caller_.set_role(token->second.role());
  return pass;
}

absl::Status Access::Charge(const Pass& pass, bool is_stream, Time now) {
  Usage& usage = usage_[pass.hash_];
  const bool has_token = !pass.hash_.empty();
  if (has_token) {
    const double seconds = std::max(0.0, ToSeconds(now - std::exchange(usage.last_call, now)));
    usage.owed = std::max(0.0, usage.owed - seconds * limits_.calls_per_second);
    if (usage.owed + 1 > kBurstSeconds * limits_.calls_per_second) {
      return absl::ResourceExhaustedError(
          fmt::format("the token is over its limit of {} a second (api.calls_per_second)",
                      Counted(limits_.calls_per_second, "call")));
    }
    ++usage.owed;
  }
  if (!is_stream) return absl::OkStatus();
  if (const int most = has_token ? limits_.streams : kMaxSocketStreams; usage.streams >= most) {
    return absl::ResourceExhaustedError(
        fmt::format("the caller is at its limit of {}", Counted(most, "open stream")));
  }
  if (has_token && token_streams_ >= kMaxTokenStreams) {
    return absl::ResourceExhaustedError(
        fmt::format("the daemon is at its limit of {} open streams", kMaxTokenStreams));
  }
  ++usage.streams;
  token_streams_ += has_token ? 1 : 0;
  return absl::OkStatus();
}

absl::StatusOr<Access::Pass> Access::Authorize(const Credentials& credentials,
                                               const AccessRule& rule) {
  const std::string_view rpc = rule.rpc;
  absl::StatusOr<Pass> pass = Identify(credentials);
  if (!pass.ok()) {
    ++refusals_.unauthenticated;
    return pass;
  }
  if ((rule.roles & 1U << pass->caller_.role()) == 0) {
    ++refusals_.forbidden;
    return absl::PermissionDeniedError(
        fmt::format("the role {} may not call {}", EnumName(pass->caller_.role()), rpc));
  }
  RETURN_IF_ERROR(CheckOffered(role_, rpc));
  if (standing_by_ && (rule.roles & kViewers) != kViewers && rpc != "ExportModel" &&
      std::ranges::count(kCallsOfSensors, rpc) == 0)
    return FailedPrecondition("this coordinator is standing by; `driftgate status` says why");
  return pass;
}

absl::Status Access::Permits(const Credentials& credentials, std::string_view rpc) {
  const std::lock_guard lock(mutex_);
  return Authorize(credentials, RuleOf(rpc)).status();
}

absl::StatusOr<Access::Pass> Access::Admit(const Credentials& credentials, std::string_view rpc,
                                           Time now) {
  const std::lock_guard lock(mutex_);
  const AccessRule rule = RuleOf(rpc);
  absl::StatusOr<Pass> pass = Authorize(credentials, rule);
  if (!pass.ok()) return pass;
  if (const absl::Status charged = Charge(*pass, rule.is_stream, now); !charged.ok()) {
    ++refusals_.limit;
    return charged;
  }
  pass->connection_ = connections(credentials.on_socket).Use(credentials.peer);
  if (rule.is_stream) {
    pass->place_.reset(this, [hash = pass->hash_](Access* access) {
      const std::lock_guard ending(access->mutex_);
      --access->usage_[hash].streams;
      access->token_streams_ -= hash.empty() ? 0 : 1;
    });
  }
  return pass;
}

}  // namespace driftgate
