#include "tools/synth/office/hosts.h"

#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "lib/base/random.h"

namespace driftgate::synth {

bool Host::IsInUse(double time) const {
  const double since_midnight = std::fmod(time, kDay);
  return IsWorkday(static_cast<int>(time / kDay)) && since_midnight >= arrives &&
         since_midnight < leaves;
}

double Host::SecondsUntilSleep(double time) const {
  if (always_on) return std::numeric_limits<double>::infinity();
  return IsInUse(time) ? leaves - std::fmod(time, kDay) : 0;
}

Hosts::Hosts(int count, uint64_t seed) {
  for (int i = 0; i < 1 + count / 70; ++i) printers.push_back({fmt::format("10.0.2.{}", 10 + i)});
  for (int i = 0; i < 2 + count / 50; ++i) devices.push_back({fmt::format("10.0.3.{}", 10 + i)});
  Random random(seed, "office hosts");
  const int desks = count - static_cast<int>(All().size());
  for (int i = 0; i < desks; ++i) {
    const int floor = 1 + i / 100;
    const int desk = 20 + i % 100;
    Host& host = workstations.emplace_back(Host{fmt::format("10.1.{}.{}", floor, desk)});
    if (random.Unit() < 0.25) host.ipv6_address = fmt::format("fd5e:7a1c:90b2:{}::{}", floor, desk);
    host.always_on = random.Unit() < 0.25;
    host.arrives = (7.5 + 2 * random.Unit()) * kHour;
    host.leaves = host.arrives + (8.5 + random.Unit()) * kHour;
  }
}

std::vector<const Host*> Hosts::Servers() const {
  return {&controller, &resolver, &files, &backup, &monitor, &web};
}

std::vector<const Host*> Hosts::All() const {
  std::vector<const Host*> all = Servers();
  for (const std::vector<Host>* group : {&printers, &devices, &workstations}) {
    for (const Host& host : *group) all.push_back(&host);
  }
  return all;
}

std::string OutsideAddress(std::string_view network, uint64_t index, bool ipv6) {
  const uint64_t bits = DeriveSeed(0, network, index);
  const uint64_t last = 1 + (bits >> 16) % 254;
  if (ipv6) return fmt::format("2001:db8:{:x}::{:x}", 1 + bits % 0xffff, last);
  return fmt::format("198.{}.{}.{}", 18 + bits % 2, (bits >> 8) % 256, last);
}

}  // namespace driftgate::synth
