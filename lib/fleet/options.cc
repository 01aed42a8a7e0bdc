#include "lib/fleet/options.h"

#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/fleet/names.h"
#include "lib/fleet/nats.h"
#include "lib/fleet/signing.h"

namespace driftgate {

v1::DaemonRole FleetOptions::role() const {
  if (role_name == "sensor") return v1::DAEMON_ROLE_SENSOR;
  return role_name == "coordinator" ? v1::DAEMON_ROLE_COORDINATOR : v1::DAEMON_ROLE_STANDALONE;
}

absl::Status CheckNatsOptions(const NatsOptions& options) {
  if (options.servers.empty()) return InvalidArgument("nats.servers names no server");
  for (const std::string& server : options.servers) {
    // Settings are shown, and addresses are logged.
    if (server.find('@') != std::string::npos)
      return InvalidArgument("nats.servers holds a secret; use nats.user and nats.password_file");
    // libnats would take any other scheme, such as wss://, for nats://, which is not encrypted.
    const size_t end = server.find("://");
    const std::string scheme = absl::AsciiStrToLower(server.substr(0, end));
    if (end != std::string::npos && scheme != "nats" && scheme != "tls")
      return InvalidArgument("nats.servers: {} begins with neither tls:// nor nats://",
                             Quote(server));
  }
  if (options.user.empty() != options.password_file.empty())
    return InvalidArgument("nats.user and nats.password_file go together");
  if (options.certificate.empty() != options.key.empty())
    return InvalidArgument("nats.certificate and nats.key go together");
  return Nats::CheckFiles(options);
}

absl::Status CheckFleetOptions(const FleetOptions& options) {
  if (options.role() == v1::DAEMON_ROLE_STANDALONE) return absl::OkStatus();
  RETURN_IF_ERROR(At("fleet.name", CheckFleetName(options.name)));
  RETURN_IF_ERROR(CheckNatsOptions(options.nats));
  if (options.role() == v1::DAEMON_ROLE_SENSOR) {
    RETURN_IF_ERROR(At("fleet.sensor", CheckFleetName(options.sensor)));
    return At("fleet.trusted_keys", TrustedKeys::Load(options.trusted_keys).status());
  }
  for (const std::string& canary : options.rollout.canaries)
    RETURN_IF_ERROR(At("fleet.canaries", CheckFleetName(canary)));
  return At("fleet.signing_key", SigningKey::Load(options.signing_key).status());
}

}  // namespace driftgate
