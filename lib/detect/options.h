// The thresholds that a site may want to change. docs/behaviours.md says when.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/time.h"

namespace driftgate {

struct Directory;
class IndicatorSet;

struct DetectionOptions {
  // Networks such as 10.0.0.0/8. If there are none: the private ranges, and what the input marks as
  // local.
  std::vector<std::string> home;
  // The most activities that are remembered. Every other table is sized in proportion.
  int max_activities = 1 << 18;
  // No setting. If it is not empty, no other kind of finding is looked for.
  std::string only_kind;
  // The files that `directory` is to be read from, if any.
  std::string assets_path;
  std::string owners_path;
  // No settings. Either may be null, and may be replaced between two flows.
  std::shared_ptr<const Directory> directory;
  std::shared_ptr<const IndicatorSet> indicators;

  // Addresses that fail on one port, and ports that fail on one address.
  int sweep_addresses = 20;
  int scan_ports = 15;
  // Failed flows to one service in a minute.
  int flood_flows = 600;
  // Short connections to one login service in 15 minutes.
  int guesses = 16;
  // Regular connections to one service.
  int beacon_check_ins = 20;
  // Failed attempts in a row.
  int retries = 10;
  Duration long_connection = std::chrono::hours(1);
  int upload_megabytes = 20;
  // Hosts that one host newly administers in an hour.
  int lateral_hosts = 3;
  // Distinct long names under one domain.
  int tunnel_names = 50;
};

}  // namespace driftgate
