#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driftgate/v1/status.pb.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

// All but `servers` and `user` are paths. Files are read afresh for each connection.
struct NatsOptions {
  std::vector<std::string> servers = {"nats://127.0.0.1:4222"};
  std::string user;
  std::string password_file;
  // A user's JWT and seed, as `nsc` writes them.
  std::string credentials;
  // With this, the server must speak TLS and have a certificate that it signed. A tls:// server
  // must without it too, with a certificate that the system trusts.
  std::string ca;
  std::string certificate;
  std::string key;
};

struct RolloutOptions {
  // If empty, the busiest tenth of the sensors that are in contact.
  std::vector<std::string> canaries;
  // How long canaries serve a commit before the rest do. With 0 there are no canaries.
  Duration soak = std::chrono::minutes(5);
};

struct FleetOptions {
  v1::DaemonRole role() const;

  std::string role_name = "standalone";
  std::string name = "driftgate";
  NatsOptions nats;

  // A sensor's.
  std::string sensor;
  std::vector<std::string> trusted_keys;
  int64_t spool_megabytes = 256;
  // Numbers.
  std::vector<std::string> flow_partitions;

  // A coordinator's.
  std::string signing_key;
  int replicas = 1;
  int64_t stream_megabytes = 1024;
  RolloutOptions rollout;
};

// Refuses what could never work. It reads the files that are named, and connects to nothing.
absl::Status CheckNatsOptions(const NatsOptions& options);
absl::Status CheckFleetOptions(const FleetOptions& options);

}  // namespace driftgate
