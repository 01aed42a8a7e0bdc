// What an alert looks like to each kind of receiver.
#pragma once

#include <string>

#include "driftgate/v1/alert_service.pb.h"
#include "lib/base/json.h"

namespace driftgate {

// An alert, or a test, before it is given a shape.
struct Announcement {
  // `console_url` may be empty.
  static Announcement Of(const v1::Alert& alert, const std::string& console_url);
  static Announcement OfTest(const std::string& console_url);

  // For programs.
  Json eve;
  // For people. Only `detail` has names from traffic.
  std::string headline;
  std::string detail;
  std::string footnote;
  // Into the console. Empty if there is none.
  std::string link;
};

// For an incoming webhook.
Json SlackMessage(const Announcement& announcement);
// An Adaptive Card, for the webhook of a workflow.
Json TeamsMessage(const Announcement& announcement);

// RFC 5424, after its length or else before a line feed.
std::string SyslogMessage(const Json& eve, bool counts_octets);

}  // namespace driftgate
