// A discrete-event simulation of a network. Actors have habits, and habits make connections.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lib/base/random.h"
#include "tools/synth/office/hosts.h"
#include "tools/synth/office/zeek_logs.h"

namespace driftgate::synth {

// An outside server that clients find by name.
struct Service {
  std::string name;
  // Each lookup gives one of so many addresses.
  size_t addresses = 1;
  double ttl_seconds = 900;
  // Names on one content delivery network (CDN) share its addresses, and have IPv6 too.
  std::string_view cdn;
};

// The time between two turns of a habit.
struct Pace {
  // A timer, which is up to the share `jitter` early or late.
  static Pace Every(double seconds, double jitter = 0.01) { return {seconds, jitter, false}; }
  // A Poisson process with this mean gap.
  static Pace About(double seconds) { return {seconds, 0, true}; }

  double seconds;
  double jitter;
  bool memoryless;
};

class Simulation;

// A user or a program on one host. Each actor has its own random numbers and DNS cache, so adding
// one changes nothing that the others do.
class Actor {
 public:
  using Action = std::function<void(Actor& actor, double now)>;

  Actor(Simulation& simulation, Host host, uint64_t seed, bool attack);

  const Host& host() const { return host_; }
  Random& random() { return random_; }
  double Between(double least, double most) { return least + (most - least) * random_.Unit(); }
  bool Chance(double probability) { return random_.Unit() < probability; }
  // Random letters and digits, as encoded data looks in a DNS name.
  std::string Encoded(size_t length);

  // Runs `action` again and again between the two times, but only while the host is on.
  void Repeat(double from, double until, Pace pace, Action action);
  // The same for the whole simulation, from a random phase.
  void WhileOn(Pace pace, Action action);
  void WhileInUse(Pace pace, Action action);
  // Holds a connection open while the host is on, and opens another when it drops.
  void KeepOpen(const Service& service, const Talk& talk);

  // These take a time that is not in the simulation's past.
  Connection Connect(double at, const std::string& server, const Talk& talk);
  Connection Accept(double at, const std::string& client, const Talk& talk);
  // Looks the name up unless it is cached, connects, and names the server in TLS or HTTP.
  Connection Visit(double at, const Service& service, const Talk& talk);
  // Asks the office's resolver, which asks the domain's own server unless it knows the answer.
  void Ask(double at, const Lookup& lookup);

 private:
  struct Cached {
    std::string address;
    double expires = -1;
  };

  double Gap(const Pace& pace);
  Connection Record(double at, const std::string& client, const std::string& server, Talk talk);

  Simulation& simulation_;
  Host host_;
  Random random_;
  bool attack_;
  std::unordered_map<std::string, Cached> names_;
};

class Simulation {
 public:
  // `hosts` and `logs` must outlive it.
  Simulation(const Hosts& hosts, int days, uint64_t seed, ZeekLogs& logs)
      : hosts_(hosts), days_(days), seed_(seed), logs_(logs) {}

  const Hosts& hosts() const { return hosts_; }
  int days() const { return days_; }
  double end() const { return days_ * kDay; }
  uint64_t seed() const { return seed_; }
  ZeekLogs& logs() { return logs_; }

  // The simulation owns its actors. An intruder's connections are labelled as attacks.
  Actor& AddActor(const Host& host) { return Add(host, false); }
  Actor& AddIntruder(const Host& host) { return Add(host, true); }

  // Runs `step` at time `at`, and again after as many seconds as it returns.
  void Schedule(double at, std::function<double(double now)> step);
  // Whether the resolver must ask for this name. If so, it knows the answer from then on.
  bool ResolverMisses(double at, const Lookup& lookup);

  void Run(const std::function<void(double done)>& on_progress);

 private:
  Actor& Add(const Host& host, bool attack);

  const Hosts& hosts_;
  int days_;
  uint64_t seed_;
  ZeekLogs& logs_;
  std::deque<Actor> actors_;
  std::multimap<double, std::function<double(double)>> steps_;
  // When each answer in the resolver's cache expires.
  std::unordered_map<std::string, double> resolved_;
};

}  // namespace driftgate::synth
