#include "tools/synth/office/simulation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace driftgate::synth {
namespace {

// "a.b.example" gives "b.example".
std::string_view DomainOf(std::string_view name) {
  return name.substr(name.rfind('.', name.rfind('.') - 1) + 1);
}

// What is left of a talk that nobody takes part in.
Talk Failed(Talk talk) {
  const bool tcp = talk.transport == Transport::kTcp;
  talk.received = 0;
  if (tcp) talk.sent = 0;
  // TCP sends its SYN again after one second, and after two more.
  talk.seconds = tcp && talk.ending == Ending::kUnanswered ? 3.01 : 0.001;
  return talk;
}

}  // namespace

Actor::Actor(Simulation& simulation, Host host, uint64_t seed, bool attack)
    : simulation_(simulation), host_(std::move(host)), random_(seed, "actor"), attack_(attack) {}

std::string Actor::Encoded(size_t length) {
  constexpr std::string_view kBase32 = "abcdefghijklmnopqrstuvwxyz234567";
  std::string text(length, ' ');
  for (char& letter : text) letter = kBase32[random_.Below(kBase32.size())];
  return text;
}

double Actor::Gap(const Pace& pace) {
  if (pace.memoryless) return -pace.seconds * std::log1p(-random_.Unit());
  return pace.seconds * Between(1 - pace.jitter, 1 + pace.jitter);
}

void Actor::Repeat(double from, double until, Pace pace, Action action) {
  simulation_.Schedule(from, [this, until, pace, action = std::move(action)](double now) {
    if (now >= until) return std::numeric_limits<double>::infinity();
    if (host_.IsOn(now)) action(*this, now);
    return Gap(pace);
  });
}

void Actor::WhileOn(Pace pace, Action action) {
  Repeat(Between(0, pace.seconds), simulation_.end(), pace, std::move(action));
}

void Actor::WhileInUse(Pace pace, Action action) {
  WhileOn(pace, [action = std::move(action)](Actor& actor, double now) {
    if (actor.host().IsInUse(now)) action(actor, now);
  });
}

void Actor::KeepOpen(const Service& service, const Talk& talk) {
  simulation_.Schedule(Between(0, 10 * kMinute), [this, service, talk](double now) {
    if (!host_.IsOn(now)) return 5 * kMinute;
    return Visit(now, service, talk).talk.seconds + Between(1, 20);
  });
}

Connection Actor::Record(double at, const std::string& client, const std::string& server,
                         Talk talk) {
  for (double* value : {&talk.seconds, &talk.sent, &talk.received}) {
    *value *= std::exp(talk.spread * random_.Normal());
  }
  if (talk.failed()) talk = Failed(talk);
  const double until_end = simulation_.end() - at;
  const double seconds_left = std::max(1.0, std::min(until_end, host_.SecondsUntilSleep(at)));
  if (talk.seconds > seconds_left && !talk.failed()) {
    talk.sent *= seconds_left / talk.seconds;
    talk.received *= seconds_left / talk.seconds;
    talk.seconds = seconds_left;
    talk.ending = seconds_left < until_end ? Ending::kReset : Ending::kStillOpen;
  }
  // For ICMP, Zeek gives the type as the client's port: 8 is an echo request.
  const bool icmp = talk.transport == Transport::kIcmp;
  Connection connection{
      .start = at,
      .id = random_.Below(SIZE_MAX),
      .client = client,
      .client_port = static_cast<uint16_t>(icmp ? 8 : 49'152 + random_.Below(16'384)),
      .server = server,
      .talk = talk,
      .attack = attack_};
  simulation_.logs().Add(connection);
  return connection;
}

Connection Actor::Connect(double at, const std::string& server, const Talk& talk) {
  const bool ipv6 = server.find(':') != std::string::npos;
  return Record(at, ipv6 ? host_.ipv6_address : host_.address, server, talk);
}

Connection Actor::Accept(double at, const std::string& client, const Talk& talk) {
  return Record(at, client, host_.address, talk);
}

Connection Actor::Visit(double at, const Service& service, const Talk& talk) {
  Cached& cached = names_[service.name];
  if (cached.expires < at) {
    const bool ipv6 = !service.cdn.empty() && !host_.ipv6_address.empty();
    const std::string_view network = service.cdn.empty() ? service.name : service.cdn;
    cached = {OutsideAddress(network, random_.Below(service.addresses), ipv6),
              at + service.ttl_seconds};
    Ask(at, {service.name, ipv6 ? RecordType::kAaaa : RecordType::kA, cached.address,
             service.ttl_seconds});
    at += 0.06;
  }
  Connection connection = Connect(at, cached.address, talk);
  if (talk.failed()) return connection;
  if (talk.service == "ssl") simulation_.logs().AddTls(connection, service.name);
  if (talk.service == "http") simulation_.logs().AddHttp(connection, service.name);
  return connection;
}

void Actor::Ask(double at, const Lookup& lookup) {
  const std::string& resolver = simulation_.hosts().resolver.address;
  const auto exchange = [&](double time, const std::string& client, const std::string& server,
                            double seconds, Ending ending) {
    const auto question = static_cast<double>(18 + lookup.name.size());
    const double answer =
        lookup.answer.empty() ? 64 : 12 + static_cast<double>(lookup.answer.size());
    const Talk talk{53, "dns", Transport::kUdp, seconds, question, question + answer, 0, ending};
    simulation_.logs().AddLookup(Record(time, client, server, talk), lookup);
  };
  double seconds = Between(0.0004, 0.002);
  if (simulation_.ResolverMisses(at, lookup)) {
    const std::string servers = fmt::format("ns.{}", DomainOf(lookup.name));
    const size_t server = random_.Below(2);
    if (Chance(0.02)) {
      exchange(at + seconds, resolver, OutsideAddress(servers, 1 - server), 0, Ending::kUnanswered);
    }
    const double round_trip = Between(0.01, 0.05);
    exchange(at + seconds, resolver, OutsideAddress(servers, server), round_trip, Ending::kClosed);
    seconds += round_trip;
  }
  exchange(at, host_.address, resolver, seconds, Ending::kClosed);
}

Actor& Simulation::Add(const Host& host, bool attack) {
  return actors_.emplace_back(*this, host, DeriveSeed(seed_, "office", actors_.size()), attack);
}

void Simulation::Schedule(double at, std::function<double(double)> step) {
  steps_.emplace(at, std::move(step));
}

bool Simulation::ResolverMisses(double at, const Lookup& lookup) {
  if (lookup.ttl_seconds == 0) return true;
  double& expires = resolved_[lookup.name];
  if (at < expires) return false;
  expires = at + lookup.ttl_seconds;
  return true;
}

void Simulation::Run(const std::function<void(double)>& on_progress) {
  for (int64_t count = 0; !steps_.empty() && steps_.begin()->first < end(); ++count) {
    auto step = steps_.extract(steps_.begin());
    const double now = step.key();
    logs_.WriteUntil(now);
    step.key() += step.mapped()(now);
    steps_.insert(std::move(step));
    if (on_progress && count % 4096 == 0) on_progress(now / end());
  }
}

}  // namespace driftgate::synth
