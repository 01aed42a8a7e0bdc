#include "lib/config/sections.h"

namespace driftgate {

std::vector<Setting> DescribeDetection(Settings& s) {
  DetectionOptions& detection = s.detection;
  return {
      {"network.home", Texts(detection.home),
       "The site's own networks, such as [\"10.0.0.0/8\"]; if empty, the private ranges and what "
       "the input marks as local."},
      {"network.assets", Text(detection.assets_path),
       "A CSV file of hosts' names and roles, with the header address,name,role."},
      {"network.owners", Text(detection.owners_path),
       "A MaxMind-format file that names each address's owner, such as GeoLite2-ASN.mmdb."},
      {"network.max_activities", Whole(detection.max_activities, 1024, 100 * kMillion),
       "The most activities that are remembered; allow about 200 for each home host."},

      {"behaviours.sweep_addresses", Whole(detection.sweep_addresses, 5, kMillion),
       "A sweep fails on this many addresses."},
      {"behaviours.scan_ports", Whole(detection.scan_ports, 5, 65536),
       "A port scan fails on this many ports."},
      {"behaviours.flood_flows", Whole(detection.flood_flows, 60, 100 * kMillion),
       "A flood has this many failed flows to one service in a minute."},
      {"behaviours.guesses", Whole(detection.guesses, 4, kMillion),
       "Guessing makes this many short connections to a login service in 15 minutes."},
      {"behaviours.beacon_check_ins", Whole(detection.beacon_check_ins, 8, kMillion),
       "A beacon has checked in this often, or half as often in over two hours."},
      {"behaviours.retries", Whole(detection.retries, 3, kMillion),
       "Retrying has failed this often."},
      {"behaviours.long_connection_hours",
       Span(detection.long_connection, std::chrono::hours(1), 0.1, 24 * 365),
       "A long connection lasts at least this long."},
      {"behaviours.upload_megabytes", Whole(detection.upload_megabytes, 1, 100 * kMillion),
       "An upload sends at least this much to one service in a day."},
      {"behaviours.lateral_hosts", Whole(detection.lateral_hosts, 2, kMillion),
       "Administering this many new hosts in an hour is a sign of lateral movement."},
      {"behaviours.tunnel_names", Whole(detection.tunnel_names, 10, kMillion),
       "A DNS tunnel looks up this many long names under one domain."},

      {"incidents.model_per_day", Whole(s.incidents.model_incidents_per_day, 0, 1000),
       "The most incidents in a day that need a person on the model's word alone."},
      {"incidents.quiet_days", Span(s.incidents.quiet, std::chrono::days(1), 1, 365),
       "An incident that needs nobody is closed after this long without news."},
  };
}

}  // namespace driftgate
