// The machines of the synthetic office, and when they are on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace driftgate::synth {

inline constexpr double kMinute = 60;
inline constexpr double kHour = 60 * kMinute;
inline constexpr double kDay = 24 * kHour;

// Day 0 is a Monday.
constexpr bool IsWorkday(int day) { return day % 7 < 5; }

struct Host {
  std::string address;
  // Empty unless it has both kinds.
  std::string ipv6_address;
  // Otherwise it sleeps while its user is away.
  bool always_on = true;
  // When its user comes and goes on a workday, in seconds after midnight.
  double arrives = 0;
  double leaves = 0;

  bool IsInUse(double time) const;
  bool IsOn(double time) const { return always_on || IsInUse(time); }
  // For how much longer it stays on; infinity if it never sleeps.
  double SecondsUntilSleep(double time) const;
};

struct Hosts {
  // There are `count` in all, at least kMinOfficeHosts.
  Hosts(int count, uint64_t seed);

  std::vector<const Host*> Servers() const;
  std::vector<const Host*> All() const;

  Host controller{"10.0.0.10"};
  Host resolver{"10.0.0.11"};
  Host files{"10.0.0.20"};
  Host backup{"10.0.0.21"};
  Host monitor{"10.0.0.30"};
  Host web{"10.0.9.80"};
  std::vector<Host> printers;
  std::vector<Host> devices;
  std::vector<Host> workstations;
};

// The first workstations have habits that no other has.
enum Workstation : uint8_t {
  kAdministrator,
  kFileSharer,
  kFirstDashboardUser,
  kSecondDashboardUser,
  kFirstOrdinaryWorkstation
};

// The `index`th address of an outside network, in 198.18.0.0/15 or 2001:db8::/32.
std::string OutsideAddress(std::string_view network, uint64_t index = 0, bool ipv6 = false);

}  // namespace driftgate::synth
