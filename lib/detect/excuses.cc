#include "lib/detect/excuses.h"

#include "lib/activity/ports.h"
#include "lib/intel/directory.h"

namespace driftgate {
namespace {

// A role explains these kinds only in the traffic that it is about. A scanner that sweeps the
// Internet, or a resolver that sweeps SMB, has been taken over.
struct RoleExcuse {
  HostRole role;
  std::string_view noun;
  std::array<std::string_view, 5> kinds;
  bool (*covers)(const Connection& flow);
};

bool IsToHome(const Connection& flow) { return !flow.outbound(); }
bool IsFromHome(const Connection& flow) { return !flow.inbound(); }
bool IsDnsUse(const Connection& flow) {
  return IsFromHome(flow) && (flow.port == kDnsPort || flow.port == 853);
}
bool IsWebUse(const Connection& flow) { return flow.outbound() && IsWebPort(flow.port); }
bool IsMailDelivery(const Connection& flow) { return flow.outbound() && flow.port == 25; }

constexpr auto kRoleExcuses = std::to_array<RoleExcuse>({
    {HostRole::kScanner,
     "a scanner",
     {"sweep", "port-scan", "guessing", "lateral", "flood"},
     IsToHome},
    {HostRole::kMonitor, "a monitor", {"sweep", "guessing", "lateral"}, IsToHome},
    {HostRole::kMonitor, "a monitor", {"beacon", "retrying"}, IsFromHome},
    {HostRole::kAdmin, "an administrator's host", {"lateral", "long-connection"}, IsToHome},
    {HostRole::kResolver,
     "a resolver",
     {"sweep", "retrying", "beacon", "flood", "long-connection"},
     IsDnsUse},
    {HostRole::kProxy, "a proxy", {"sweep", "retrying"}, IsWebUse},
    {HostRole::kMail, "a mail server", {"sweep", "retrying", "upload"}, IsMailDelivery},
    {HostRole::kBackup, "a backup server", {"upload", "long-connection", "lateral"}, IsFromHome},
});

}  // namespace

bool HasRole(const DetectionOptions& options, const IpAddress& host, HostRole role) {
  return options.directory != nullptr && options.directory->assets.HasRole(host, role);
}

void Excuse(const Kind& kind, const Connection& flow, const DetectionOptions& options,
            Finding& finding) {
  if (options.directory == nullptr || finding.severity == v1::SEVERITY_INFO) return;
  for (const RoleExcuse& excuse : kRoleExcuses) {
    if (!excuse.covers(flow) || std::ranges::count(excuse.kinds, kind.name) == 0 ||
        !HasRole(options, flow.client, excuse.role))
      continue;
    finding.severity = v1::SEVERITY_INFO;
    finding.summary = [summary = std::move(finding.summary), noun = excuse.noun] {
      return fmt::format("{} That is expected of {}.", summary(), noun);
    };
    return;
  }
}

}  // namespace driftgate
