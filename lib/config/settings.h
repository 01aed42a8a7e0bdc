#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/json.h"
#include "lib/capture/options.h"
#include "lib/config/loop_options.h"
#include "lib/detect/options.h"
#include "lib/fleet/options.h"
#include "lib/history/options.h"
#include "lib/incident/options.h"
#include "lib/ingest/formats/netflow/collector.h"
#include "lib/ingest/inputs.h"

namespace driftgate {

inline constexpr const char* kDefaultStateDir = "/var/lib/driftgate";

// The gRPC address of a Unix socket. It is a URI, so some characters of the path are escaped.
std::string UnixAddress(const std::string& path);

struct DaemonOptions {
  std::string state_dir = kDefaultStateDir;
  // The first incumbent of an empty state directory.
  std::string model;
  // unix:STATE_DIR/api.sock if empty. That socket stays open beside a TCP address.
  std::string listen;
  std::string log_level = "info";
  int workers = 1;
  // Causes of problems that the site lives with.
  std::vector<std::string> ignored_problems;
};

// Paths of PEM files, for every TCP listener. There is no TLS without a certificate.
struct TlsOptions {
  std::string certificate;
  std::string key;
  // If set, clients need a certificate that it signed, as well as a token.
  std::string client_ca;
};

// What one token may take of the daemon.
struct ApiLimits {
  int calls_per_second = 100;
  int streams = 16;
};

struct HttpOptions {
  // Off if empty.
  std::string listen;
  // What a Host header may name, besides an IP address and localhost.
  std::vector<std::string> hosts;
};

// Where a stream of JSON lines goes. Each is off if empty.
struct OutputOptions {
  std::string file;
  // The path of syslog's socket.
  std::string syslog;
};

// How the daemon meets other programs.
struct ServiceOptions {
  TlsOptions tls;
  ApiLimits limits;
  HttpOptions http;
  OutputOptions alerts;
  // Entries that Receiver::Parse accepts.
  std::vector<std::string> webhooks;
  std::vector<std::string> syslog_servers;
  std::string console_url;
  Duration alert_span = std::chrono::seconds(30);
  OutputOptions events;
};

// Where a daemon's flows come from, besides its API.
struct SourceOptions {
  std::vector<std::string> interfaces;
  InterfaceOptions capture;
  std::vector<std::string> follow_paths;
  // There is no collector unless it has an address.
  CollectorOptions netflow;
  Duration silent_after = std::chrono::minutes(10);
};

// One setting, as a reader is shown it.
struct SettingEntry {
  std::string key;
  // In a spelling that is both TOML and JSON.
  std::string value;
  std::string help;
  bool is_default = true;
  // See kUnlistedSettings.
  bool is_listed = true;
};

// Every setting, in the options of the module that uses it.
struct Settings {
  DetectionOptions detection;
  IncidentOptions incidents;
  HistoryOptions history;
  LoopOptions loop;
  InputOptions input;
  DaemonOptions daemon;
  SourceOptions sources;
  ServiceOptions service;
  FleetOptions fleet;

  // An unknown key is an error that suggests the right one.
  absl::Status LoadFile(const std::string& path);
  // Applies each "KEY=VALUE", with commas between a list's values, and then fits the settings that
  // depend on one another. Call it last, even with no assignments.
  absl::Status Override(const std::vector<std::string>& assignments);

  // Keys outside any section come first, and each section's keys together.
  std::vector<SettingEntry> List() const;
  // A commented file that LoadFile reads back to the same settings.
  std::string ToToml() const;
  // By key, and without secrets.
  Json ToJson() const;

  // Takes from `next` the settings whose keys are `wanted`, and returns those that changed.
  std::vector<std::string> Take(const Settings& next,
                                const std::function<bool(std::string_view key)>& wanted);
};

}  // namespace driftgate
