#include "lib/doctor/traffic_survey.h"

#include <algorithm>
#include <map>
#include <set>

#include "lib/activity/connection.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

constexpr size_t kSurveySlots = 2048;
// So a fault that was mended is forgotten after this much good traffic.
constexpr Duration kSurveySpan = std::chrono::minutes(15);
constexpr size_t kFewestPairs = 10;
// If every pair shows a fault, so many conversations are enough, however few the pairs.
constexpr int64_t kFewestConversations = 30;
constexpr Duration kMostAhead = std::chrono::minutes(5);
// Timeouts and cloud providers delay flows by less.
constexpr Duration kMostBehind = std::chrono::minutes(30);
constexpr Duration kPaceInterval = std::chrono::minutes(10);
constexpr size_t kMostProposed = 16;

// Whether a TCP client and server got past the handshake, even if only one of them was seen.
bool IsTcpConversation(const FlowRecord& flow) {
  if (flow.proto != kTcp || !flow.packets_fwd || !flow.packets_bwd) return false;
  const uint64_t packets = std::max(*flow.packets_fwd, *flow.packets_bwd);
  const uint64_t bytes = std::max(flow.bytes_fwd.value_or(0), flow.bytes_bwd.value_or(0));
  if (packets < 3) return false;
  // A repeated SYN, SYN-ACK or reset is shorter than this.
  if (flow.outcome == v1::OUTCOME_UNSPECIFIED) return bytes / packets > 80;
  return flow.outcome == v1::OUTCOME_ANSWERED || flow.outcome == v1::OUTCOME_MIDSTREAM;
}

size_t SlotOf(const FlowRecord& flow) {
  const auto hash = [](const IpAddress& address) {
    return StableHash(
        {reinterpret_cast<const char*>(address.bytes().data()), address.bytes().size()});
  };
  return (((hash(flow.src_ip) + hash(flow.dest_ip)) * 0x9e3779b97f4a7c15) >> 32) % kSurveySlots;
}

std::string BlockOf(const IpAddress& address) {
  const size_t bits = address.bytes().size() == 4 ? 24 : 48;
  return fmt::format("{}/{}", Truncated(address, bits).ToString(), bits);
}

int64_t WholePercent(size_t some, size_t all) { return static_cast<int64_t>(100 * some / all); }

// The networks that between them are at one end of nearly all `pairs`. A site's own network talks
// to many others, so it is taken before any popular server's, whose pairs it then accounts for.
std::vector<std::string> CoveringBlocks(std::vector<std::pair<std::string, std::string>> pairs) {
  std::vector<std::string> blocks;
  const size_t fewest = std::max<size_t>(3, pairs.size() / 50);
  while (!pairs.empty() && blocks.size() < kMostProposed) {
    std::map<std::string, std::set<std::string>> peers;
    for (const auto& [one, other] : pairs) {
      peers[one].insert(other);
      peers[other].insert(one);
    }
    const auto best =
        std::ranges::max_element(peers, {}, [](const auto& entry) { return entry.second.size(); });
    if (best->second.size() < fewest) break;
    blocks.push_back(best->first);
    std::erase_if(pairs, [&](const auto& pair) {
      return pair.first == blocks.back() || pair.second == blocks.back();
    });
  }
  return blocks;
}

}  // namespace

TrafficSurvey::TrafficSurvey(std::vector<std::string> home)
    : home_names_(std::move(home)),
      home_(HomeNetworks::Parse(home_names_).value_or(HomeNetworks())) {}

void TrafficSurvey::Add(const FlowBatch& batch, Time now, size_t most) {
  std::optional<Time> newest;
  const size_t step = std::max<size_t>(1, (batch.size() + most - 1) / most);
  for (size_t row = 0; row < batch.size(); row += step) {
    const FlowRecord& flow = batch.record(row);
    if (!HasAddressesAndTime(flow)) continue;
    newest = std::max(newest, flow.event_time());
    Note(flow, now);
  }
  if (newest) NotePace(*newest, now);
}

void TrafficSurvey::Note(const FlowRecord& flow, Time now) {
  const std::optional<Connection> connection = Connection::Of(flow, home_);
  const bool is_tcp = IsTcpConversation(flow);
  if (!connection || !(is_tcp || connection->answered())) return;
  slots_.resize(kSurveySlots);
  Conversation& slot = slots_[SlotOf(flow)];
  slot = {.src = flow.src_ip,
          .dest = flow.dest_ip,
          .src_marked = flow.src_local,
          .dest_marked = flow.dest_local,
          .end = *flow.event_time(),
          .arrived = now};
  if (is_tcp) slot.one_sided = flow.packets_fwd == 0U || flow.packets_bwd == 0U;
  ++conversations_;
  last_arrival_ = now;
}

void TrafficSurvey::NotePace(Time newest, Time now) {
  lag_ = now - newest;
  if (marked_at_ && std::chrono::abs(now - *marked_at_) < kPaceInterval) return;
  if (marked_at_) {
    const double pace = ToSeconds(newest - marked_newest_) / ToSeconds(now - *marked_at_);
    keeps_pace_ = pace > 0.1 && pace < 1.5;
  }
  marked_at_ = now;
  marked_newest_ = newest;
}

TrafficSurvey::Sample TrafficSurvey::Recent() const {
  Sample recent;
  for (const Conversation& slot : slots_) {
    if (!slot.src.empty() && std::chrono::abs(last_arrival_ - slot.arrived) < kSurveySpan)
      recent.push_back(&slot);
  }
  return recent;
}

bool TrafficSurvey::AreMany(size_t some, size_t all, double share) const {
  if (some > 0 && some == all && conversations_ >= kFewestConversations) return true;
  return some >= kFewestPairs && static_cast<double>(some) > share * static_cast<double>(all);
}

TrafficSurvey::Sample TrafficSurvey::Strays(const Sample& recent) const {
  Sample strays = recent;
  std::erase_if(strays, [&](const Conversation* one) {
    return home_.Contains(one->src, one->src_marked) || home_.Contains(one->dest, one->dest_marked);
  });
  return AreMany(strays.size(), recent.size(), 0.1) ? strays : Sample();
}

std::vector<std::string> TrafficSurvey::ProposeHome() const {
  const Sample recent = Recent();
  std::vector<std::pair<std::string, std::string>> pairs;
  std::set<std::string> added;
  for (const Conversation* one : Strays(recent)) {
    if (IsPrivate(one->src) || one->src_marked) {
      added.insert(BlockOf(one->src));
    } else if (IsPrivate(one->dest) || one->dest_marked) {
      added.insert(BlockOf(one->dest));
    } else {
      pairs.emplace_back(BlockOf(one->src), BlockOf(one->dest));
    }
  }
  for (const std::string& block : CoveringBlocks(std::move(pairs))) added.insert(block);
  if (added.empty()) return {};

  std::vector<std::string> home = home_names_;
  if (home.empty()) {
    // A list replaces the default, so it must hold what the default did.
    home = {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fe80::/10"};
    const HomeNetworks usual = *HomeNetworks::Parse(home);
    for (const std::string& block : HomeSeen()) {
      if (!usual.Contains(Network::Parse(block)->base(), false)) added.insert(block);
    }
  }
  for (const std::string& block : added) {
    if (home.size() < home_names_.size() + 2 * kMostProposed) home.push_back(block);
  }
  return home;
}

std::vector<std::string> TrafficSurvey::HomeSeen() const {
  std::map<std::string, int> pairs;
  for (const Conversation* one : Recent()) {
    if (home_.Contains(one->src, one->src_marked)) ++pairs[BlockOf(one->src)];
    if (home_.Contains(one->dest, one->dest_marked)) ++pairs[BlockOf(one->dest)];
  }
  std::vector<std::string> blocks;
  blocks.reserve(pairs.size());
  for (const auto& entry : pairs) blocks.push_back(entry.first);
  std::ranges::stable_sort(blocks, std::greater(),
                           [&](const std::string& block) { return pairs.at(block); });
  return blocks;
}

void TrafficSurvey::Check(const std::string& subject, const std::string& words, bool is_sampled,
                          Problems& problems) const {
  const Sample recent = Recent();
  CheckHome(recent, subject, words, problems);
  CheckClock(recent, subject, words, problems);

  size_t tcp = 0;
  size_t one_sided = 0;
  for (const Conversation* one : recent) {
    tcp += one->one_sided.has_value() ? 1 : 0;
    one_sided += one->one_sided.value_or(false) ? 1 : 0;
  }
  if (is_sampled || !AreMany(one_sided, tcp, 0.5)) return;
  problems.Add(cause::kOneSidedTraffic, subject,
               fmt::format("{} shows only one direction of {}% of its TCP conversations. Working "
                           "connections can then look like scans, and uploads cannot be weighed.",
                           words, WholePercent(one_sided, tcp)),
               "Mirror or export both directions to one place, and bond the two ports of a tap. "
               "Where the monitor runs on the host itself, let it ignore checksums (`zeek -C`).");
}

void TrafficSurvey::CheckHome(const Sample& recent, const std::string& subject,
                              const std::string& words, Problems& problems) const {
  const Sample strays = Strays(recent);
  if (strays.empty()) return;
  const std::vector<std::string> proposed = ProposeHome();
  problems.Add(
      cause::kWrongHome, subject,
      fmt::format("{} has neither end in the home networks in {}% of its conversations, such as {} "
                  "to {}. What is found there stays low, and raises no alert.",
                  words, WholePercent(strays.size(), recent.size()), strays[0]->src.ToString(),
                  strays[0]->dest.ToString()),
      proposed.empty()
          ? "List all of the site's networks in network.home, and restart the daemon."
          : fmt::format(
                "If these networks are yours, set network.home = {} and restart the daemon.",
                Dump(Json(proposed))));
}

void TrafficSurvey::CheckClock(const Sample& recent, const std::string& subject,
                               const std::string& words, Problems& problems) const {
  std::vector<Duration> ahead;
  for (const Conversation* one : recent) {
    if (one->end - one->arrived > kMostAhead) ahead.push_back(one->end - one->arrived);
  }
  constexpr const char* kAdvice =
      "Check the clock and time zone there and here (`timedatectl`), and keep both on NTP.";
  if (AreMany(ahead.size(), recent.size(), 0.1)) {
    std::ranges::sort(ahead);
    problems.Add(cause::kWrongClock, subject,
                 fmt::format("{} dates its flows about {} ahead of this machine's clock, so "
                             "incidents will carry wrong times.",
                             words, SpanWords(ahead[ahead.size() / 2])),
                 kAdvice);
  } else if (keeps_pace_ && lag_ > kMostBehind) {
    problems.Add(cause::kWrongClock, subject,
                 fmt::format("{} stays about {} behind this machine's clock. Either a clock is "
                             "wrong, or flows are judged that late.",
                             words, SpanWords(lag_)),
                 kAdvice);
  }
}

}  // namespace driftgate
